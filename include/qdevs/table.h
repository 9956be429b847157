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

/* A column of a table in memory, which is to be understood as one in a file is. */
typedef struct qd_column {
    char name[256]; /* as the system spells it; empty if it has nothing of that name */
    char unit[64];
    bool differs_in_case; /* from the heading */
    bool is_time;
    bool is_dated;  /* its times are the seconds between dates */
    char note[256]; /* as qd_table_note() */
} qd_column;

/* What a heading such as "U (mV)" or "time_ms" stands for. */
QD_API qd_status qd_match_heading(const qd_system *system, const char *heading, qd_column *match,
                                  qd_error *error);

/* Converts the column's values to the system's unit for it, and may write its note. */
QD_API qd_status qd_convert_column(const qd_system *system, qd_column *given, double *values,
                                   size_t count, qd_error *error);

/* The rest is only for tables that were read from files. */

/* Times that are given as dates count from the earliest: this, in seconds since 1970. Else NaN. */
QD_API double qd_table_first_date(const qd_table *table);

/* What the user should know of how it was read, such as that times were converted. May be empty. */
QD_API const char *qd_table_note(const qd_table *table);

QD_API void qd_table_free(qd_table *table);

#endif
