#include "sample.h"

#include "base/error.h"

#include <criterion/criterion.h>
#include <math.h>

void (*before_second)(int second);

static const qd_variable variables[] = {
    {"x", "m", "distance", QD_REAL, QD_CONTINUOUS, .size = 1},
    {"n", "", "", QD_INTEGER, QD_DISCRETE, .size = 1},
    {"A", "", "", QD_REAL, QD_CONTINUOUS, .rank = 2, .extents = {2, 3}, .subscript_at = {1, 1},
     .size = 6},
};
static const uint32_t elements[] = {1, 5};
static const qd_selection selections[] = {{&variables[0], .count = 1},
                                          {&variables[1], .count = 1},
                                          {&variables[2], elements, .count = 2}};

qd_status play_sample(const qd_recorder *to, int stop, qd_error *error) {
    for (int row = 0; row <= 4 * stop; row++) {
        double t = row / 4.0;
        if (row % 4 == 0 && before_second)
            before_second(row / 4);
        if (row % 4 == 0 && row > 0 && to->jump)
            QD_TRY(to->jump(to->self, &(qd_jump){t, 1, t - 1, t}, error));
        if (row % 4 == 0 && to->segment)
            QD_TRY(to->segment(to->self, &(qd_segment){t, 0, true, {t * t, 2 * t, 1}}, error));
        QD_TRY(to->row(to->self, t, (double[]){t * t, floor(t), 12 + t, 23 + t}, error));
    }
    return QD_OK;
}

qd_status begin_sample(const qd_recorder *to, int stop, qd_error *error) {
    static qd_settings settings;
    static qd_layout layout;
    settings = (qd_settings){"qss3", 1e-6, 1e-9, .stop = stop, .interval = 0.25};
    layout = (qd_layout){
        "sample", "0123", &settings, selections, 3, 4, .row_count = 4 * (uint64_t)stop + 1};
    return to->begin(to->self, &layout, error);
}

static qd_status record(const qd_recorder *to, int stop, qd_error *error) {
    QD_TRY(begin_sample(to, stop, error));
    qd_status status = play_sample(to, stop, error);
    qd_summary summary = {"qss3", .steps = 7, .end_time = stop, .complete = status == QD_OK};
    qd_status ended = to->end(to->self, &summary, error);
    return status == QD_OK ? ended : status;
}

qd_status write_sample(const char *path, int stop, const qd_writer_options *options,
                       qd_error *error) {
    qd_writer *writer = qd_writer_new(path, options, error);
    qd_status status = writer ? record(qd_writer_recorder(writer), stop, error) : error->status;
    qd_writer_free(writer);
    return status;
}

typedef struct tally {
    uint64_t rows, jumps, wrong;
} tally;

static qd_status check_row(void *context, double t, const double *values, qd_error *error) {
    (void)error;
    tally *seen = context;
    seen->wrong += 4 * t != (double)seen->rows++ || values[0] != t * t || values[1] != floor(t) ||
                   values[1] != (double)seen->jumps || values[2] != 12 + t || values[3] != 23 + t;
    return QD_OK;
}

static qd_status check_jump(void *context, const qd_jump *jump, qd_error *error) {
    (void)error;
    tally *seen = context;
    double t = (double)++seen->jumps;
    seen->wrong +=
        jump->time != t || jump->column != 1 || jump->before != t - 1 || jump->after != t;
    return QD_OK;
}

qd_result *open_result(const char *path) {
    qd_error error;
    qd_result *result = qd_result_open(path, &error);
    cr_assert(result, "%s", error.message);
    return result;
}

uint64_t check_sample(const char *path) {
    qd_result *result = open_result(path);
    tally seen = {0};
    qd_error error;
    qd_recorder checker = {&seen, .row = check_row, .jump = check_jump};
    cr_assert_eq(qd_result_replay(result, NULL, &checker, &error), QD_OK, "%s", error.message);
    cr_assert_eq(seen.wrong, 0);
    cr_assert_eq(seen.rows, qd_result_contents(result)->layout.row_count);
    qd_result_close(result);
    return seen.rows;
}
