#include "support/command.h"

TestSuite(docs, .init = prepare_folder, .fini = leave_scratch);

/* Runs a page's `sh` blocks as one script, then its `python` blocks as another. */
static void run_snippets(const char *page) {
    EXPECT(0,
           "ln -s " QD_SOURCE_DIR "/examples . && for kind in sh python; do "
           "sed -n \"/^\\`\\`\\`$kind\\$/,/^\\`\\`\\`\\$/{/^\\`\\`\\`/!p}\" " QD_SOURCE_DIR
           "/docs/%s > $kind.txt; done; "
           "test -s sh.txt && sh -e sh.txt && " QD_PYTHON " python.txt",
           page);
}

Test(docs, of_the_command_run) {
    run_snippets("command.md");
}

Test(docs, of_results_run) {
    run_snippets("results.md");
}

Test(docs, of_plots_run) {
    run_snippets("plots.md");
}

Test(docs, of_sweeps_run) {
    run_snippets("sweeps.md");
}

Test(docs, of_comparing_run) {
    run_snippets("compare.md");
}
