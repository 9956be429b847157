#include "base/error.h"
#include "support/faults.h"
#include "support/sample.h"
#include "support/scratch.h"

#include <criterion/criterion.h>
#include <qdevs/ensemble.h>
#include <string.h>
#include <unistd.h>

TestSuite(ensemble, .init = enter_scratch, .fini = leave_scratch);

static qd_error error;

static uint64_t describe(void *context, uint64_t index, double *values) {
    (void)context;
    *values = 1 + (double)index;
    return 7;
}

/* Case k is the sample of two seconds, which stops early after one if k is even. */
static qd_status run_case(void *context, const double *values, uint64_t seed,
                          const qd_recorder *recorder, qd_summary *summary, qd_error *fault) {
    (void)context, (void)seed;
    bool stops = (int)*values % 2 == 0;
    summary->end_time = stops ? 1 : 2;
    QD_TRY(begin_sample(recorder, 2, fault));
    QD_TRY(play_sample(recorder, stops ? 1 : 2, fault));
    return stops ? qd_fail(fault, QD_STOPPED, "even") : QD_OK;
}

static qd_status fill(qd_ensemble *ensemble, uint64_t until) {
    double record[256];
    cr_assert_leq(qd_ensemble_record_size(ensemble), sizeof record);
    uint64_t done = 0;
    QD_TRY(qd_ensemble_open(ensemble, "s.h5", NULL, &done, &error));
    for (; done < until; done++) {
        QD_TRY(qd_ensemble_run(ensemble, done, record, &error));
        QD_TRY(qd_ensemble_append(ensemble, record, &error));
    }
    qd_ensemble_summary summary;
    QD_TRY(qd_ensemble_close(ensemble, &summary, &error));
    cr_assert(summary.done == done && summary.failed == done / 2 &&
              summary.statistics[0].mean == 4);
    cr_assert(summary.first_failed == 1 && strcmp(summary.first_reason, "even") == 0);
    return QD_OK;
}

static qd_status sweep(uint64_t until) {
    qd_cases cases = {4, (const char *[]){"k"}, 1, NULL, describe, .run = run_case};
    qd_ensemble *ensemble = qd_ensemble_new(&cases, &error);
    qd_status status = ensemble ? fill(ensemble, until) : error.status;
    qd_ensemble_free(ensemble);
    return status;
}

static void check_whole(void) {
    qd_result *result = open_result("s.h5");
    cr_assert(qd_result_contents(result)->summary.complete);
    cr_assert_eq(qd_result_export_runs(result, "A[2,3],x", "s.csv", &error), QD_OK, "%s",
                 error.message);
    cr_assert_str_eq(text_of("s.csv"),
                     "run,k,run-seed,run-status,run-end,\"A[2,3]\",x\n"
                     "0,1,7,0,2,25,4\n1,2,7,1,1,24,1\n2,3,7,0,2,25,4\n3,4,7,1,1,24,1\n");
    qd_result_close(result);
}

Test(ensemble, is_resumed_after_a_failure_at_each_write_and_allocation) {
    for (int round = 0; round < 4; round++)
        for (long count = 0, struck = 1; struck; count++) {
            (void)unlink("s.h5");
            if (round >= 2)
                cr_assert_eq(sweep(2), QD_OK, "%s", error.message);
            plant_fault(round % 2 ? WRITE : ALLOCATION, count);
            qd_status status = sweep(4);
            struck = fault_struck();
            cr_assert_eq(status != QD_OK, struck, "round %d, call %ld: %s", round, count,
                         error.message);
            cr_assert_eq(sweep(4), QD_OK, "round %d, call %ld: %s", round, count, error.message);
            check_whole();
        }
}
