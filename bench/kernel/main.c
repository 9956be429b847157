/* qdevs-bench: times the DEVS kernel through the public interface, and prints JSON. */
#include "workloads.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

static double cpu_seconds(void) {
    return (double)clock() / CLOCKS_PER_SEC;
}

/* 0 unless `text` is a whole number from 1 to `most`. */
static uint64_t count_in(const char *text, uint64_t most) {
    char *end = NULL;
    long long count = strtoll(text, &end, 10);
    return *end == '\0' && count > 0 && (uint64_t)count <= most ? (uint64_t)count : 0;
}

/* Without a number of firings, it injects one message and runs to the end. */
static qd_status simulate(qd_simulation *simulation, uint64_t firings, qd_error *error) {
    int token = 1;
    if (firings > 0)
        return qd_run_cycles(simulation, firings, error);
    qd_status status = qd_inject(simulation, 0, "in", &token, sizeof token, error);
    return status == QD_OK ? qd_run_until(simulation, INFINITY, error) : status;
}

static qd_status measure(qd_model *model, uint64_t firings, double began, qd_error *error) {
    qd_simulation *simulation =
        qd_model_seal(model, error) == QD_OK ? qd_simulation_create(model, NULL, error) : NULL;
    if (!simulation)
        return error->status;
    double built = cpu_seconds();
    qd_status status = simulate(simulation, firings, error);
    double ended = cpu_seconds();
    qd_counts counts = qd_simulation_counts(simulation);
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    if (status == QD_OK)
        printf("{\"atomics\": %zu, \"cycles\": %" PRIu64 ", \"internal\": %" PRIu64
               ", \"external\": %" PRIu64 ", \"peak_bytes\": %ld, "
               "\"seconds\": {\"setup\": %.6f, \"simulate\": %.6f}}\n",
               qd_model_measure(model).atomics, counts.cycles, counts.internal, counts.external,
               usage.ru_maxrss * 1024, built - began, ended - built);
    qd_simulation_free(simulation);
    return status;
}

int main(int count, char **arguments) {
    bool is_devstone = count == 5 && strcmp(arguments[1], "devstone") == 0;
    bool is_hold = count == 4 && strcmp(arguments[1], "hold") == 0;
    bool is_diagram = count == 4 && strcmp(arguments[1], "diagram") == 0;
    uint32_t size =
        is_devstone || is_hold ? (uint32_t)count_in(arguments[count - 2], INT32_MAX) : is_diagram;
    uint64_t extent = size ? count_in(arguments[count - 1], is_hold ? INT64_MAX : INT32_MAX) : 0;
    if (extent == 0) {
        (void)fputs("usage: qdevs-bench devstone LI|HI|HO|HOmod WIDTH DEPTH\n"
                    "       qdevs-bench hold ATOMICS FIRINGS\n"
                    "       qdevs-bench diagram METHOD STEPS\n",
                    stderr);
        return 2;
    }
    double began = cpu_seconds();
    qd_model *model = qd_model_create(arguments[1], NULL, 0);
    if (is_hold)
        build_hold(model, size);
    else if (is_diagram)
        build_diagram(model, arguments[2]);
    else
        build_devstone(model, arguments[2], size, (uint32_t)extent);
    qd_error error;
    qd_status status = measure(model, is_devstone ? 0 : extent, began, &error);
    qd_model_free(model);
    if (status != QD_OK)
        (void)fprintf(stderr, "qdevs-bench: %s\n", error.message);
    return status == QD_OK ? 0 : status == QD_REFUSED ? 2 : 1;
}
