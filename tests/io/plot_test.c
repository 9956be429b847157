#include "base/vector.h"
#include "plot/figure.h"
#include "support/faults.h"
#include "support/sample.h"
#include "support/scratch.h"

#include <criterion/criterion.h>
#include <qdevs/plot.h>
#include <string.h>

static qd_result *sample;
static qd_error error;

static void set_up(void) {
    enter_scratch();
    cr_assert_eq(write_sample("a.h5", 3, &(qd_writer_options){.exact = true}, &error), QD_OK);
    sample = open_result("a.h5");
}

static void tear_down(void) {
    qd_result_close(sample);
    leave_scratch();
}

TestSuite(plot, .init = set_up, .fini = tear_down);

static qd_status draw(const char *path, qd_plot_options options) {
    return qd_plot((const qd_result *[]){sample}, 1, path, &options, &error);
}

static const char *drawn(qd_plot_options options) {
    cr_assert_eq(draw("a.svg", options), QD_OK, "%s", error.message);
    return text_of("a.svg");
}

Test(plot, labels_each_view) {
    const char *picture = drawn((qd_plot_options){0});
    cr_assert(strstr(picture, "distance x (m)") && strstr(picture, "time (s)") &&
              strstr(picture, "A[2,3]"));
    cr_assert(strstr(drawn((qd_plot_options){.view = QD_VIEW_HEAT}), "recorded element"));
    cr_assert(strstr(drawn((qd_plot_options){.view = QD_VIEW_ACTIVITY}), "x (4 steps)"));
    cr_assert_not(strstr(drawn((qd_plot_options){QD_VIEW_PHASE, .record = "x,n"}), "time (s)"));
    cr_assert_eq(draw("b.svg", (qd_plot_options){.view = QD_VIEW_PHASE}), QD_REFUSED);
}

Test(plot, comes_in_the_format_of_its_name) {
    cr_assert(draw("a.png", (qd_plot_options){0}) == QD_OK &&
              strncmp(text_of("a.png"), "\x89PNG", 4) == 0);
    cr_assert(draw("a.pdf", (qd_plot_options){0}) == QD_OK &&
              strncmp(text_of("a.pdf"), "%PDF", 4) == 0);
    cr_assert_eq(draw("a.jpg", (qd_plot_options){0}), QD_REFUSED);
}

Test(plot, shows_text_as_it_is) {
    const char *picture = drawn((qd_plot_options){.title = "a_1 `touch b` \"@c\" 'd'\\n\n-5"});
    cr_assert(strstr(picture, "a_1 `touch b` \"@c\" 'd'\\n -5"));
    cr_assert_not(exists("b"));
}

Test(plot, names_the_package_if_gnuplot_is_missing) {
    cr_assert_eq(setenv("PATH", ".", 1), 0);
    cr_assert_eq(draw("a.png", (qd_plot_options){0}), QD_IO_FAILED);
    cr_assert(strstr(error.message, "gnuplot-nox"));
}

Test(plot, reports_each_failed_allocation) {
    for (qd_view view = QD_VIEW_HEAT; view <= QD_VIEW_ACTIVITY; view++)
        for (long count = 0;; count++) {
            plant_fault(ALLOCATION, count);
            qd_status status = draw(
                "a.svg", (qd_plot_options){view, .record = view == QD_VIEW_PHASE ? "A" : NULL});
            if (!fault_struck())
                break;
            cr_assert_eq(status, QD_NO_MEMORY);
        }
}

Test(plot, thins_a_million_points_without_losing_a_peak) {
    static qd_point points[QD_THIN_CAPACITY];
    qd_curve curve = {.points = points};
    qd_thinner thinner = qd_thinner_make(&curve, &(qd_axis){.high = 1e6});
    for (int i = 0; i <= 1000000; i++)
        qd_thinner_add(&thinner, (qd_point){i, (i % 1009 == 7) - (i % 1009 == 8)});
    qd_thinner_finish(&thinner);
    int highs = 0, lows = 0;
    for (size_t i = 0; i < curve.count; i++) {
        highs += points[i].y == 1;
        lows += points[i].y == -1;
        cr_assert(i == 0 || points[i].x > points[i - 1].x);
    }
    cr_assert(highs == 992 && lows == 992 && points[curve.count - 1].x == 1e6);
}
