#include "intervals.h"

#include "report.h"

#include <inttypes.h>

typedef struct printer {
    const char *path;
    size_t lines_left;
} printer;

static bool add_json(void *cases, const qd_replications *group) {
    json_t *object = json_object(), *values = json_object(), *last = json_object();
    for (size_t i = 0; i < group->varied_count; i++)
        put_number(values, group->varied[i].name, group->varied[i].value);
    for (size_t i = 0; i < group->estimate_count; i++) {
        const qd_interval_estimate *estimate = &group->estimates[i];
        json_t *item = json_object();
        put_number(item, "mean", estimate->mean);
        put_number(item, "deviation", estimate->deviation);
        put_number(item, "low", estimate->low);
        put_number(item, "high", estimate->high);
        json_object_set_new(last, estimate->name, item);
    }
    json_object_set_new(object, "values", values);
    put_count(object, "seeds", group->finished);
    json_object_set_new(object, "last", last);
    return json_array_append_new(cases, object) == 0;
}

static void print_estimate(const qd_interval_estimate *estimate) {
    printf("    %-18s %12.6g", estimate->name, estimate->mean);
    if (estimate->low <= estimate->high)
        printf(" %12.6g to %-12.6g %10.4g", estimate->low, estimate->high, estimate->deviation);
    printf("\n");
}

static bool print_group(void *context, const qd_replications *group) {
    printer *self = context;
    if (group->first_run == 0)
        printf("  %-20s %12s %28s %10s\n", "last value of", "mean", "95 % confidence interval   ",
               "deviation");
    if (self->lines_left <= group->estimate_count) {
        printf("  and more, which qdevs summary %s lists\n", self->path);
        return false;
    }
    self->lines_left -= 1 + group->estimate_count;
    printf("  ");
    for (size_t i = 0; i < group->varied_count; i++)
        printf("%s = %.9g, ", group->varied[i].name, group->varied[i].value);
    printf("%" PRIu64 " seed%s", group->finished, group->finished == 1 ? "" : "s");
    if (group->finished < group->run_count)
        printf(", without %" PRIu64 " that failed", group->run_count - group->finished);
    printf("\n");
    for (size_t i = 0; i < group->estimate_count; i++)
        print_estimate(&group->estimates[i]);
    return true;
}

qd_status report_intervals(const qd_result *sweep, interval_request request, qd_error *error) {
    if (!request.json)
        return qd_visit_replications(
            sweep, request.record, request.most_columns, print_group,
            &(printer){qd_result_contents(sweep)->path, request.most_lines}, error);
    json_t *cases = json_array();
    qd_status status =
        qd_visit_replications(sweep, request.record, request.most_columns, add_json, cases, error);
    json_object_set_new(request.json, "intervals", cases);
    return status;
}
