#include "options.h"

#include "report.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum value_kind {
    FLAG,
    TEXT,
    TEXTS,
    REAL,
    POSITIVE,
    NOT_NEGATIVE,
    WHOLE,
    COUNTING,
    ASSIGNMENT,
} value_kind;

typedef struct option_row {
    const char *name, *placeholder;
    value_kind kind;
    unsigned commands;
    size_t offset;
    const char *help;
} option_row;

enum {
    SIMULATING = RUN | COMPARE | SWEEP | FIT,
    LOADING = SIMULATING | CHECK,
    READING = EXPORT | PLOT | SUMMARY,
    DRAWING = RUN | SWEEP | FIT | PLOT,
    ALL = LOADING | READING,
    FIRST_ROW = 256, /* getopt's code for table[0], above those of the short options */
};

#define AT(member) offsetof(options, member)

/* clang-format off */
static const option_row table[] = {
    {"model", "NAME", TEXT, LOADING | FMU, AT(model),
     "the class to run (the only model, or the one named like the file)"},
    {"library", "DIR", TEXTS, LOADING | LIBRARY | FMU, AT(library_folders),
     "look for Modelica libraries here first; repeatable"},
    {"method", "M", TEXT, RUN | SWEEP | FIT | FMU, AT(method), "one of the methods below (auto)"},
    {"methods", "A,B", TEXT, COMPARE, AT(methods), "of those below (the likely winners)"},
    {"tols", "R,S", TEXT, COMPARE, AT(tolerances), "values of rtol (a ladder from 1e-3 down)"},
    {"reference", "FILE.csv", TEXT, COMPARE, AT(reference),
     "your own data to measure against (a tight run, checked by another)"},
    {"reference", "FILE.csv", TEXT, SWEEP, AT(reference),
     "measurements to fit: gives each case its misfit, and names the best"},
    {"reference", "FILE.csv", TEXT, RUN | PLOT, AT(reference), "measurements to draw as dots"},
    {"reference", "FILE.csv", TEXTS, FIT, AT(references), "measurements; one file an experiment"},
    {"vary", "NAME=LOW..HIGH", TEXTS, FIT, AT(varied), "what is sought, and its bounds; repeatable"},
    {"sigma", "NAME=S", TEXTS, FIT, AT(sigmas),
     "weigh a column by its standard deviation: 0.1, 5% or 0.1+5%; repeatable"},
    {"starts", "N", COUNTING, FIT, AT(starts), "the points to search from (6)"},
    {"budget", "SECONDS", POSITIVE, COMPARE, AT(budget), "CPU time for each run (by the model)"},
    {"vary", "NAME=VALUES", TEXTS, SWEEP, AT(varied),
     "a list 1,2,5, a range FROM:STEP:TO or a span LOW..HIGH; repeatable"},
    {"samples", "N", COUNTING, SWEEP, AT(samples), "Latin hypercube samples of the spans"},
    {"cases", "FILE.csv", TEXT, SWEEP, AT(cases), "a case in each row, under the names to set"},
    {"seeds", "N", COUNTING, SWEEP, AT(seeds), "repeat each case with N seeds, from --seed up (1)"},
    {"accuracy", "E", POSITIVE, RUN | SWEEP | FIT | FMU, AT(accuracy),
     "the error allowed, as a share of each variable's range; it is checked (1e-3)"},
    {"rtol", "R", NOT_NEGATIVE, RUN | SWEEP | FMU, AT(rtol),
     "relative tolerance; with --atol or --method, the run is not checked"},
    {"atol", "A", NOT_NEGATIVE, SIMULATING | FMU, AT(atol),
     "absolute tolerance, times each state's nominal size (rtol / 1000)"},
    {"start", "T", REAL, SIMULATING | FMU, AT(start), "start time (0)"},
    {"start", "T", REAL, READING, AT(start), "the first time wanted (the run's start)"},
    {"stop", "T", REAL, (SIMULATING & ~FIT) | FMU, AT(stop), "stop time (1)"},
    {"stop", "T", REAL, FIT, AT(stop), "stop time (that of the last measurement)"},
    {"stop", "T", REAL, READING, AT(stop), "the last time wanted (the run's end)"},
    {"interval", "DT", POSITIVE, SIMULATING, AT(interval),
     "time between rows (a 500th of the run)"},
    {"times", "FILE", TEXT, SIMULATING & ~FIT, AT(times),
     "the times of the rows, from a table or a list"},
    {"interval", "DT", POSITIVE, FMU, AT(interval), "the step to suggest (a 500th of the run)"},
    {"fmi", "2|3", COUNTING, FMU, AT(fmi), "the version of FMI (2)"},
    {"interval", "DT", POSITIVE, EXPORT, AT(interval), "time between rows (as stored)"},
    {"run", "N", WHOLE, EXPORT, AT(run), "one run of a sweep, from 0 (a row for each run)"},
    {"run", "N", WHOLE, SUMMARY, AT(run), "one run of a sweep, from 0 (intervals over the seeds)"},
    {"fundamental", "F", POSITIVE, SUMMARY, AT(fundamental),
     "give the harmonics of this frequency, over the last whole periods"},
    {"harmonics", "N", COUNTING, SUMMARY, AT(harmonics), "how many of them (10)"},
    {"set", "NAME=VALUE", ASSIGNMENT, LOADING | FMU, AT(assignments),
     "a parameter or start value: a number, {an,array}, a literal or a text; repeatable"},
    {"record", "A,B[3],C*", TEXT, ALL & ~CHECK & ~FIT, AT(record), "the variables wanted (all)"},
    {"input", "FILE.csv", TEXT, SIMULATING & ~FIT, AT(input), "time series for the model's inputs"},
    {"input", "FILE.csv", TEXTS, FIT, AT(inputs), "the inputs: once, or once for each --reference"},
    {"seed", "N", WHOLE, SIMULATING | FMU, AT(seed), "seed of the random numbers (0)"},
    {"threads", "N", WHOLE, SIMULATING, AT(threads), "the most threads to use (the cores there are)"},
    {"processes", "N", COUNTING, RUN | CHECK, AT(processes),
     "the most logical processes to cut a coupled model into (by its size)"},
    {"graph", "FILE.dot", TEXT, CHECK, AT(graph), "write a .c model's couplings for Graphviz"},
    {"output", "FILE", TEXT, RUN, AT(output), ".h5, .csv or .mat (MODEL's name with .h5)"},
    {"output", "FILE", TEXT, COMPARE, AT(output), "also write the table, as .csv or .h5"},
    {"output", "FILE", TEXT, SWEEP, AT(output), ".h5 (MODEL's name with -sweep.h5)"},
    {"output", "FILE", TEXT, EXPORT, AT(output), ".csv, .mat or .h5 (RESULT's name with .csv)"},
    {"output", "FILE", TEXT, FMU, AT(output), ".fmu (MODEL's name with .fmu)"},
    {"output", "FILE", TEXT, PLOT, AT(output),
     ".png, .svg, .pdf, .gif, or - for the terminal (RESULT's name with .png)"},
    {"exact", NULL, FLAG, RUN, AT(exact), "also store the polynomial of each step of each state"},
    {"no-event-log", NULL, FLAG, RUN, AT(no_event_log), "do not store the jumps between rows"},
    {"verify", NULL, FLAG, RUN, AT(verify), "estimate each variable's error from a tighter run"},
    {"trace", "A,B.*", TEXT, RUN, AT(trace), "print the transitions and messages of these atomics"},
    {"checkpoint", "FILE", TEXT, RUN, AT(checkpoint),
     "save the run's state to this .ckpt file, periodically and when it ends"},
    {"every", "SECONDS", POSITIVE, RUN, AT(checkpoint_period),
     "wall-clock time between checkpoints (60)"},
    {"resume", "FILE", TEXT, RUN, AT(resume),
     "go on from a checkpoint, to the same or a later stop, adding to the result"},
    {"plot", "FILE", TEXT, SIMULATING, AT(plot), "draw .png, .svg, .pdf, or - for the terminal"},
    {"view", "VIEW", TEXT, RUN | PLOT, AT(view),
     "time, lines, heat, phase, activity, spectrum, map or animation (time)"},
    {"title", "TEXT", TEXT, SIMULATING | PLOT, AT(title), "above the plot (the model's name)"},
    {"log", "x|y|xy", TEXT, DRAWING, AT(log), "logarithmic axes"},
    {"xlim", "LOW..HIGH", TEXT, DRAWING, AT(x_limits), "limits; either may be left out"},
    {"ylim", "LOW..HIGH", TEXTS, DRAWING, AT(y_limits), "the same, or one for each panel"},
    {"xlabel", "TEXT", TEXT, DRAWING, AT(x_label), "below the plot"},
    {"ylabel", "TEXT", TEXTS, DRAWING, AT(y_labels), "one for each panel, from the top"},
    {"panels", "'A,B;C'", TEXT, RUN | PLOT, AT(panels), "what each panel shows (one unit)"},
    {"size", "WxHcm", TEXT, DRAWING, AT(size), "of the plot, in cm, mm or in"},
    {"json", NULL, FLAG, LOADING | SUMMARY, AT(json), "print the summary as one JSON object"},
    {"help", NULL, FLAG, ALL | LIBRARY | FMU, AT(help), "print this help"},
};
/* clang-format on */

static const char short_options[] = ":o:h";

bool read_real(const char *text, double *value) {
    char *end = NULL;
    *value = strtod(text, &end);
    return end != text && *end == '\0' && isfinite(*value);
}

static bool read_whole(const char *text, uint64_t *value) {
    char *end = NULL;
    errno = 0;
    *value = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && *end == '\0' && errno == 0;
}

bool read_value(const char *text, double *value) {
    *value = strcmp(text, "true") == 0;
    return *value != 0 || strcmp(text, "false") == 0 || read_real(text, value);
}

bool read_span(char *text, double *low, double *high) {
    char *dots = strstr(text, "..");
    if (dots)
        *dots = '\0';
    return dots && read_real(text, low) && read_real(dots + 2, high) && *low < *high;
}

void times_wanted(const options *given, double *start, double *stop) {
    *start = isnan(given->start) ? -INFINITY : given->start;
    *stop = isnan(given->stop) ? INFINITY : given->stop;
}

/* Where a name ends: an equals sign within a quoted one is part of it. */
static char *find_equals(char *text) {
    for (bool is_quoted = false; *text; text++) {
        is_quoted ^= *text == '\'';
        if (*text == '=' && !is_quoted)
            return text;
    }
    return NULL;
}

/* Ends the name of a number in place. Any other value is left to the model to read. */
static bool read_assignment(char *text, options *parsed) {
    char *equals = find_equals(text);
    double value = 0;
    if (!equals || equals == text)
        return false;
    if (!read_value(equals + 1, &value)) {
        parsed->modifiers.items[parsed->modifiers.count++] = text;
        return true;
    }
    *equals = '\0';
    parsed->assignments.items[parsed->assignments.count++] = (qd_assignment){text, value};
    return true;
}

/* Returns NULL, or what the value should have been. */
static const char *store(const option_row *row, char *text, options *parsed) {
    void *target = (char *)parsed + row->offset;
    double *real = target;
    uint64_t *whole = target;
    text_list *list = target;
    switch (row->kind) {
    case FLAG: *(bool *)target = true; break;
    case TEXT: *(const char **)target = text; break;
    case TEXTS: list->items[list->count++] = text; break;
    case REAL: return read_real(text, real) ? NULL : "a number";
    case POSITIVE: return read_real(text, real) && *real > 0 ? NULL : "a number above 0";
    case NOT_NEGATIVE: return read_real(text, real) && *real >= 0 ? NULL : "a number, 0 or more";
    case WHOLE: return read_whole(text, whole) ? NULL : "a whole number, 0 or more";
    case COUNTING: return read_whole(text, whole) && *whole > 0 ? NULL : "a whole number above 0";
    case ASSIGNMENT: return read_assignment(text, parsed) ? NULL : "NAME=VALUE";
    }
    return NULL;
}

static char letter_of(const option_row *row) {
    if (row->offset == AT(output))
        return 'o';
    return row->offset == AT(help) ? 'h' : '\0';
}

static const option_row *row_for(command_id command, int code) {
    for (int i = 0; i < (int)COUNT(table); i++)
        if ((table[i].commands & command) &&
            (code == FIRST_ROW + i || code == letter_of(&table[i])))
            return &table[i];
    return NULL;
}

static bool take_option(command_id command, int code, char **arguments, options *parsed) {
    const option_row *row = row_for(command, code);
    if (!row) {
        char letter[] = {'-', (char)(code == '?' ? optopt : code), '\0'};
        bool is_short = code != ':' && letter[1] && optopt < FIRST_ROW;
        const char *given = is_short ? letter : arguments[optind - 1];
        if (code == ':')
            return complain("%s needs a value", given);
        return complain("%s has no option %s; see qdevs %s --help", *arguments, given, *arguments);
    }
    parsed->describes_plot |= row->offset >= AT(view) && row->offset < AT(describes_plot);
    parsed->has_seed |= row->offset == AT(seed);
    const char *wanted = store(row, optarg, parsed);
    return !wanted || complain("--%s takes %s, not '%s'", row->name, wanted, optarg);
}

/* As a shell would take it. */
static char *join(int count, char **arguments) {
    char *line = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&line, &length);
    if (!stream)
        return NULL;
    (void)fputs("qdevs", stream);
    for (int i = 0; i < count; i++) {
        const char *quote = strpbrk(arguments[i], " \t\n*?[]'\"\\$`&;|<>()#~!{}") ? "'" : "";
        (void)fprintf(stream, " %s", quote);
        for (const char *at = arguments[i]; *at; at++)
            (void)(*at == '\'' ? fputs("'\\''", stream) : fputc(*at, stream));
        (void)fputs(quote, stream);
    }
    (void)fclose(stream);
    return line;
}

static text_list *list_of(options *parsed, const option_row *row) {
    return (text_list *)((char *)parsed + row->offset);
}

bool parse_options(command_id command, int count, char **arguments, options *parsed) {
    *parsed = (options){.command = command,
                        .accuracy = NAN,
                        .rtol = NAN,
                        .atol = NAN,
                        .start = NAN,
                        .stop = NAN,
                        .interval = NAN,
                        .budget = NAN,
                        .checkpoint_period = NAN,
                        .run = NO_RUN};
    parsed->command_line = join(count, arguments);
    parsed->files.items = calloc((size_t)count, sizeof *parsed->files.items);
    parsed->assignments.items = calloc((size_t)count, sizeof *parsed->assignments.items);
    parsed->modifiers.items = calloc((size_t)count, sizeof *parsed->modifiers.items);
    bool has_room = parsed->command_line && parsed->modifiers.items && parsed->files.items &&
                    parsed->assignments.items;
    for (const option_row *row = table; row < table + COUNT(table); row++)
        if (row->kind == TEXTS && (row->commands & command))
            has_room &= !!(list_of(parsed, row)->items = calloc((size_t)count, sizeof(char *)));
    if (!has_room)
        return complain("out of memory");

    struct option known[COUNT(table) + 1] = {0}, *next = known;
    for (int i = 0; i < (int)COUNT(table); i++)
        if (table[i].commands & command)
            *next++ = (struct option){table[i].name, table[i].kind != FLAG, NULL, FIRST_ROW + i};
    for (int code; (code = getopt_long(count, arguments, short_options, known, NULL)) != -1;)
        if (!take_option(command, code, arguments, parsed))
            return false;
    for (int i = optind; i < count; i++)
        parsed->files.items[parsed->files.count++] = arguments[i];
    return true;
}

void free_options(options *parsed) {
    free(parsed->command_line);
    free(parsed->files.items);
    for (const option_row *row = table; row < table + COUNT(table); row++)
        if (row->kind == TEXTS && (row->commands & parsed->command))
            free(list_of(parsed, row)->items);
    free(parsed->assignments.items);
    free(parsed->modifiers.items);
}

void print_options(command_id command, FILE *stream) {
    for (const option_row *row = table; row < table + COUNT(table); row++) {
        if (!(row->commands & command))
            continue;
        char letter[] = {'-', letter_of(row), ',', ' ', '\0'}, usage[64];
        (void)snprintf(usage, sizeof usage, "%s--%s %s", letter[1] ? letter : "", row->name,
                       row->placeholder ? row->placeholder : "");
        (void)fprintf(stream, "  %-22s %s\n", usage, row->help);
    }
}
