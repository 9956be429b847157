/* What the options of plots put into the picture, as far as its texts show. */
#include "support/command.h"

#define LACKS(file, words) cr_assert_not(strstr(text_of(file), words), "%s", words)

static void prepare_model(void) {
    prepare_folder();
    write_text("m.mo",
               "model m parameter Real k(unit = \"1/d\") = 1; input Real u(unit = \"mg\");\n"
               "Real x(start = 1, unit = \"mg\"), y(unit = \"mg\"), A[2, 3];\n"
               "equation der(x) = u - k * x; y = x; A = [1, 2, 3; 4, 5, 6] * time; "
               "annotation(experiment(__qdevs_TimeUnit = \"d\")); end m;");
}

TestSuite(plots, .init = prepare_model, .fini = leave_scratch);

Test(plots, have_the_axes_and_the_size_that_are_asked_for) {
    EXPECT(0, "qdevs run m.mo --record x,y --plot a.svg");
    SAYS("a.svg", "time (d)");
    SAYS("a.svg", "x = y");
    EXPECT(0, "qdevs plot m.h5 --panels 'x;y' --log y --ylim 0.3..2 --ylabel '`a`' --ylabel b_1 "
              "--xlabel when --xlim ..0.5 --size 4x3in -o a.svg");
    SAYS("a.svg", "viewBox=\"0 0 432 324\"");
    SAYS("a.svg", ">`a`<");
    SAYS("a.svg", ">b_1<");
    LACKS("a.svg", "x = y");
    LACKS("a.svg", ">0.8<");
}

/* The ticks must be at powers of ten even if the limits are not. */
Test(plots, put_logarithmic_ticks_where_their_labels_say) {
    EXPECT(0, "qdevs run m.mo --record x && qdevs plot m.h5 --log x --xlim 0.0005..0.9 -o -");
    SAYS("out", "0.001");
    LACKS("out", "0.0005");
}

Test(plots, refuse_what_cannot_be_drawn) {
    static const char *const faults[][2] = {
        {"--log z", "x, y or xy"},
        {"--xlim 2..1", "LOW..HIGH"},
        {"--log y --ylim 0..1", "above 0"},
        {"--size 8x6", "8.5x6cm"},
        {"--panels 'x;y;u' --size 8x3cm", "do not fit"},
        {"--panels 'x;z'", "z"},
        {"--view map --record x", "two dimensions"},
        {"--view animation -o a.png", ".gif"},
    };
    EXPECT(0, "qdevs run m.mo");
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        EXPECT(2, "qdevs plot m.h5 %s", faults[i][0]);
        SAYS("err", faults[i][1]);
    }
}

Test(plots, show_dates_and_convert_measurements) {
    write_text("u.csv", "Date,U (g)\n2024-01-30,0\n2024-02-04,0\n");
    EXPECT(0, "qdevs run m.mo --input u.csv --stop 5 --record x --plot a.svg");
    SAYS("a.svg", "date, from 2024-01-30");
    SAYS("a.svg", ">02-01<");
    write_text("x.csv", "time (h),X (g)\n24,0.008\n");
    EXPECT(0, "qdevs plot m.h5 --reference x.csv -o a.svg");
    SAYS("a.svg", ">8<");
}

Test(plots, label_a_few_cases_and_band_many) {
    EXPECT(0, "qdevs sweep m.mo --vary k=1,2.5 --record x --plot a.svg");
    SAYS("a.svg", "k = 2.5");
    EXPECT(0, "qdevs sweep m.mo --vary k=1:20 --record x --plot a.svg");
    SAYS("a.svg", "median");
}

Test(plots, show_a_grid_at_one_time_or_moving) {
    EXPECT(0, "qdevs run m.mo && qdevs plot m.h5 --view map --stop 0.5 -o a.svg");
    SAYS("a.svg", "m, t = 0.5 d");
    EXPECT(0, "qdevs run m.mo --interval 0.25 && qdevs plot m.h5 --view animation");
    EXPECT(0, "head -c 6 m.gif && LC_ALL=C grep -aoP '!\\xF9\\x04' m.gif | wc -l");
    cr_assert_str_eq(text_of("out"), "GIF89a5\n"); /* a control block for each frame */
}

/* The axes reach a little beyond the one line, of 7 at 40 Hz. */
Test(plots, scale_a_spectrum_to_its_line) {
    write_text("s.mo", "model s Real x(start = 107), y(start = 0); constant Real w = 251.327412;\n"
                       "equation der(x) = -w * y; der(y) = w * (x - 100); end s;");
    EXPECT(0, "qdevs run s.mo --record x --interval 0.1 --view spectrum --plot a.svg");
    SAYS("a.svg", "frequency (Hz)");
    SAYS("a.svg", ">7<");
    SAYS("a.svg", ">50<");
    LACKS("a.svg", ">8<");
    LACKS("a.svg", ">60<");
}
