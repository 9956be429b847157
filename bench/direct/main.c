#include "direct.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static void report(const job *task, double seconds) {
    printf("{\"seconds\": %.6f, \"steps\": %ld, \"last\": [", seconds, task->steps);
    for (int k = 0; k < RECORDED; k++)
        printf("%s%.17g", k > 0 ? ", " : "", task->rows[task->intervals - 1][k]);
    printf("]}\n");
}

static bool run(job *task, bool (*solve)(job *)) {
    task->x = malloc((size_t)task->model->size * sizeof *task->x);
    task->rows = calloc((size_t)task->intervals, sizeof *task->rows);
    bool is_solved = false;
    if (task->x && task->rows) {
        task->model->start(task->x);
        clock_t began = clock();
        is_solved = solve(task);
        if (is_solved)
            report(task, (double)(clock() - began) / CLOCKS_PER_SEC);
    }
    free(task->x);
    free(task->rows);
    return is_solved;
}

int main(int count, char **words) {
    job task = {0};
    bool is_cvode = count == 6 && strcmp(words[2], "cvode-bdf") == 0;
    if (is_cvode || (count == 6 && strcmp(words[2], "gsl-rk8pd") == 0))
        task = (job){.model = find_model(words[1]),
                     .rtol = strtod(words[3], NULL),
                     .atol = strtod(words[4], NULL),
                     .intervals = (int)strtol(words[5], NULL, 10)};
    if (!task.model || !(task.rtol > 0 && task.atol > 0) || task.intervals < 1) {
        (void)fputs("usage: qdevs-direct flame|lattice cvode-bdf|gsl-rk8pd RTOL ATOL INTERVALS\n",
                    stderr);
        return 2;
    }
    return run(&task, is_cvode ? solve_with_cvode_bdf : solve_with_gsl_rk8pd) ? 0 : 1;
}
