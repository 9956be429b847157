/* Running the real command, in a scratch folder. */
#ifndef QD_TESTS_COMMAND_H
#define QD_TESTS_COMMAND_H

#include "support/scratch.h"

#include <criterion/criterion.h>
#include <jansson.h>
#include <qdevs/result.h>
#include <qdevs/table.h>
#include <string.h>
#include <sys/types.h>

/* A suite's .init. The folder gets ball.mo, and qdevs goes on the PATH. */
void prepare_folder(void);

/* Runs a shell's line with its output in the files "out" and "err", and returns the exit code. */
__attribute__((format(printf, 1, 2))) int shell(const char *format, ...);

#define EXPECT(code, ...) cr_assert_eq(shell(__VA_ARGS__), code, "%s", text_of("err"))
#define SAYS(file, words) cr_assert(strstr(text_of(file), words), "%s", text_of(file))

/* Open MPI keeps memory to the end, by design. */
#define MPIEXEC                                                                                    \
    "ASAN_OPTIONS=detect_leaks=0 OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 "       \
    "OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_btl=self,vader "                                 \
    "OMPI_MCA_plm_rsh_agent=false " QD_MPIEXEC

/* The same for one program in the background. The signal is sent once `file` has `bytes`, and
 * `microseconds` later. */
int signal_command(const char *line, const char *file, off_t bytes, unsigned microseconds,
                   int number);

/* A number in the JSON of "out", by a path such as "runs.0.error". */
double printed(const char *path);

qd_table *read_csv(const char *path);
const double *column_of(const qd_table *table, const char *name); /* in the first row */

#endif
