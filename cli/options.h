/* The command line. One table gives the parsing and the help. */
#ifndef QD_CLI_OPTIONS_H
#define QD_CLI_OPTIONS_H

#include <qdevs/system.h>
#include <stdio.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* A bit each, so that an option can name the commands that take it. */
typedef enum command_id {
    RUN = 1 << 0,
    COMPARE = 1 << 1,
    SWEEP = 1 << 2,
    CHECK = 1 << 3,
    EXPORT = 1 << 4,
    PLOT = 1 << 5,
} command_id;

typedef struct text_list {
    const char **items;
    size_t count;
} text_list;

typedef struct assignment_list {
    qd_assignment *items;
    size_t count;
} assignment_list;

/* What is not given is NaN for a real number, and otherwise zero. */
typedef struct options {
    text_list files;
    char *command_line;
    const char *model, *method, *record, *input, *output, *plot;
    double rtol, atol, start, stop, interval;
    assignment_list assignments;
    uint64_t seed, threads;
    bool exact, json, help;
} options;

/* `arguments` start with the command's name. Says what is wrong if it returns false. */
bool parse_options(command_id command, int count, char **arguments, options *parsed);
void free_options(options *parsed);
void print_options(command_id command, FILE *stream);

/* A finite number, and nothing after it. */
bool read_real(const char *text, double *value);

#endif
