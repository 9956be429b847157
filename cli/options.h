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
    LIBRARY = 1 << 6,
    FIT = 1 << 8,
    SUMMARY = 1 << 9,
    FMU = 1 << 10,
} command_id;

#define NO_RUN UINT64_MAX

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
    command_id command;
    text_list files, library_folders;
    char *command_line;
    const char *model, *method, *record, *input, *reference, *output;
    double accuracy, rtol, atol, start, stop, interval;
    const char *times;
    assignment_list assignments;
    text_list modifiers; /* those of --set whose values are no numbers */
    uint64_t seed, threads, processes;
    bool has_seed, exact, no_event_log, verify, json, help;
    const char *trace, *checkpoint, *resume;
    double checkpoint_period;
    const char *plot;
    const char *view, *title, *log, *x_limits, *x_label, *size, *panels;
    text_list y_limits, y_labels;
    bool describes_plot;              /* one of those two lines is given */
    const char *methods, *tolerances; /* of compare */
    const char *graph;                /* of check */
    double budget;
    text_list varied; /* of sweep */
    const char *cases;
    uint64_t samples, seeds;
    text_list references, inputs, sigmas; /* of fit */
    uint64_t starts;
    double fundamental; /* of summary; 0 if it is not given */
    uint64_t harmonics;
    uint64_t fmi; /* of fmu */
    uint64_t run; /* of export; NO_RUN if it is not given */
} options;

/* `arguments` start with the command's name. Says what is wrong if it returns false. */
bool parse_options(command_id command, int count, char **arguments, options *parsed);
void free_options(options *parsed);
void print_options(command_id command, FILE *stream);

/* A finite number, and nothing after it. */
bool read_real(const char *text, double *value);
/* The same, or true or false. */
bool read_value(const char *text, double *value);
/* LOW..HIGH, which it cuts up. */
bool read_span(char *text, double *low, double *high);

/* --start and --stop, with no bound for one that is not given. */
void times_wanted(const options *given, double *start, double *stop);

#endif
