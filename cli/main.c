#include "commands.h"
#include "crash.h"
#include "interrupt.h"
#include "report.h"

#include <qdevs/run.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

typedef struct command {
    const char *name, *operands, *purpose;
    command_id id;
    int (*execute)(const options *given);
} command;

static const command commands[] = {
    {"run", "MODEL", "simulate a model and write its result", RUN, run_command},
    {"compare", "MODEL", "measure the error and the time of several methods", COMPARE,
     compare_command},
    {"sweep", "MODEL", "run many cases of a model, on all cores or under MPI", SWEEP,
     sweep_command},
    {"fit", "MODEL", "find the parameters that fit measurements best", FIT, fit_command},
    {"check", "MODEL", "report a model's sizes and faults, without running it", CHECK,
     check_command},
    {"export", "RESULT.h5", "write a result as CSV or MAT, on its own grid or another", EXPORT,
     export_command},
    {"summary", "RESULT.h5", "give means, extremes and harmonics, or intervals over seeds", SUMMARY,
     summary_command},
    {"plot", "RESULT.h5...", "draw one result, or several over each other", PLOT, plot_command},
    {"fmu", "MODEL", "write a model as a co-simulation FMU, to hand over", FMU, fmu_command},
    {"library", "add|list", "fetch a Modelica library with git, or list those found", LIBRARY,
     library_command},
};

static void print_usage(FILE *stream) {
    (void)fputs("qdevs simulates hybrid continuous and discrete systems.\n\n", stream);
    for (const command *each = commands; each < commands + COUNT(commands); each++)
        (void)fprintf(stream, "  qdevs %-8s %-13s %s\n", each->name, each->operands, each->purpose);
    (void)fputs("\nqdevs COMMAND --help lists a command's options; qdevs --version, the version.\n",
                stream);
}

static void print_help(const command *chosen) {
    printf("qdevs %s %s [options]: %s\n\n", chosen->name, chosen->operands, chosen->purpose);
    print_options(chosen->id, stdout);
    if (chosen->id == LIBRARY)
        puts(
            "\nqdevs library add URL [TAG] clones a repository into your own folder of libraries.\n"
            "qdevs library list shows each library's version and file, in the order of search.");
    if (chosen->id & (RUN | COMPARE | SWEEP | FIT | CHECK))
        puts("\nMODEL is a .mo, .c or .fmu file, a package folder, or the full name of a library's "
             "class.");
    if (chosen->id == CHECK)
        puts("Of a package with several models, and without --model, the models are listed.");
    if (!(chosen->id & (RUN | COMPARE | SWEEP | FIT | FMU)))
        return;
    printf("\nDefaults are in brackets; a model's experiment annotation overrides them.\nMethods:");
    for (size_t i = 0, shown = 0; qd_method_name(i); i++)
        if (chosen->id != FMU || !strstr(qd_method_name(i), "gsl"))
            printf("%s%s", shown++ % 8 == 0 ? "\n  " : " ", qd_method_name(i));
    putchar('\n');
}

static int execute(const command *chosen, int count, char **arguments) {
    options given;
    int code = EXIT_REFUSED;
    if (parse_options(chosen->id, count, arguments, &given)) {
        if (given.help) {
            print_help(chosen);
            code = EXIT_SUCCESS;
        } else if (given.files.count == 0) {
            complain("%s is missing: qdevs %s %s [options]",
                     chosen->id == LIBRARY ? "an action" : "a file", chosen->name,
                     chosen->operands);
        } else {
            code = chosen->execute(&given);
        }
    }
    free_options(&given);
    return code;
}

static int dispatch(int count, char **arguments) {
    const char *name = count > 0 ? arguments[0] : "";
    for (const command *each = commands; each < commands + COUNT(commands); each++)
        if (strcmp(name, each->name) == 0)
            return execute(each, count, arguments);
    if (strcmp(name, "--version") == 0) {
        puts("qdevs " QD_VERSION);
        return EXIT_SUCCESS;
    }
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    if (count > 0)
        complain("there is no command '%s'", name);
    print_usage(stderr);
    return EXIT_REFUSED;
}

int main(int count, char **arguments) {
    (void)signal(SIGXFSZ, SIG_IGN); /* a limit on the size of files is reported like a full disk */
    catch_interruptions();
    report_crashes();
    int code = dispatch(count - 1, arguments + 1);
    if (code != EXIT_SUCCESS && is_interrupted())
        code = EXIT_INTERRUPTED; /* the failure may be that of a child which the signal has ended */
    if ((fflush(stdout) == 0 && !ferror(stdout)) || code != EXIT_SUCCESS)
        return code;
    complain("cannot write to standard output");
    return EXIT_STOPPED;
}
