/* A made-up run whose every value is known: x = t^2, n counts the seconds, A[i,j] = 10i + j + t. */
#ifndef QD_TESTS_SAMPLE_H
#define QD_TESTS_SAMPLE_H

#include <qdevs/result.h>
#include <qdevs/writer.h>

/* Four rows a second, up to `stop`. Of A it records the elements [1,2] and [2,3]. */
qd_status write_sample(const char *path, int stop, const qd_writer_options *options,
                       qd_error *error);

/* Its two stages. */
qd_status begin_sample(const qd_recorder *to, int stop, qd_error *error);
qd_status play_sample(const qd_recorder *to, int stop, qd_error *error);

/* Called before each second of it, if set. */
extern void (*before_second)(int second);

/* Checks every row and jump that the file claims, and returns how many rows those are. */
uint64_t check_sample(const char *path);

qd_result *open_result(const char *path);

#endif
