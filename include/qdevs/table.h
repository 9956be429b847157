/* Reading tables from CSV files as people and spreadsheets save them. With a system, names take its
 * spelling, and times and values are converted to its units. */
#ifndef QDEVS_TABLE_H
#define QDEVS_TABLE_H

#include <qdevs/run.h>

/* Reads time series, such as a system's inputs. Columns that name nothing in `system` are left out,
 * whatever they hold; if it is NULL, all are read. Returns NULL on failure. */
QD_API qd_table *qd_table_read(const char *path, const qd_system *system, qd_error *error);

/* The same for measurements, whose rows may come in any order and are sorted by time. A cell that
 * is empty or says so, such as NA, gives NaN. If `system` is NULL, so does text above the first
 * number of its column. */
QD_API qd_table *qd_table_read_measurements(const char *path, const qd_system *system,
                                            qd_error *error);

/* The same for a table that has no times, such as the cases of a sweep. Every column that
 * holds a number must name something in `system`. */
QD_API qd_table *qd_table_read_cases(const char *path, const qd_system *system, qd_error *error);

/* Only the times of such a table, sorted; or a list of times, one a line, with or without a header.
 */
QD_API qd_table *qd_table_read_times(const char *path, const qd_system *system, qd_error *error);

/* The length of the system's unit of time, by which dates and durations become its times. */
QD_API double qd_seconds_a_time_unit(const qd_system *system);

/* The rest is only for tables that these have made. */

/* Times that are given as dates count from the earliest: this, in seconds since 1970. Else NaN. */
QD_API double qd_table_first_date(const qd_table *table);

/* What the user should know of how it was read, such as that times were converted. May be empty. */
QD_API const char *qd_table_note(const qd_table *table);

QD_API void qd_table_free(qd_table *table);

#endif
