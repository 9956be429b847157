#include "crash.h"

#include "options.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STACK_BYTES = 1 << 16, /* for the handler, which formats text and unwinds */
    MOST_FRAMES = 64,
    MOST_PLACES = 8,     /* that are shown, since a recursion may have run away */
    PATIENCE_SECONDS = 5 /* the crash may have left a lock held that unwinding needs */
};

static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};
static struct sigaction earlier_actions[NSIG];
static atomic_flag is_reporting = ATOMIC_FLAG_INIT;

static _Thread_local const qd_context *running;

/* A handler cannot run on a stack that has overflowed. */
static void provide_stack(void) {
    static _Thread_local char bytes[STACK_BYTES];
    static _Thread_local bool has_stack;
    stack_t present;
    if (!has_stack && sigaltstack(NULL, &present) == 0 && present.ss_flags & SS_DISABLE)
        (void)sigaltstack(&(stack_t){.ss_sp = bytes, .ss_size = sizeof bytes}, NULL);
    has_stack = true;
}

const qd_context *note_context(const qd_context *context) {
    provide_stack();
    const qd_context *before = running;
    running = context;
    return before;
}

/* Without stdio, whose locks the thread may hold. */
static void say(const char *text) {
    (void)!write(STDERR_FILENO, text, strlen(text));
}

/* qd_module_load() gives a model's code the name of a descriptor. */
static bool is_in_model(const void *address, Dl_info *place) {
    return dladdr(address, place) && strncmp(place->dli_fname, "/proc/", strlen("/proc/")) == 0 &&
           access(place->dli_fname, R_OK) == 0;
}

static void run_to_stderr(char *const *words) {
    posix_spawn_file_actions_t actions;
    pid_t child = 0;
    if (posix_spawn_file_actions_init(&actions) == 0 &&
        posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO) == 0 &&
        posix_spawnp(&child, *words, &actions, NULL, words, environ) == 0)
        (void)waitpid(child, NULL, 0);
}

/* The calls within the model's file, from the innermost out. addr2line comes with the linker. */
static void show_lines(const void *signal_return) {
    char program[] = "addr2line", flags[] = "-fipse", file[64], addresses[MOST_PLACES][24];
    char *words[3 + MOST_PLACES + 1] = {program, flags, file};
    void *frames[MOST_FRAMES];
    int frame_count = backtrace(frames, MOST_FRAMES), count = 0;
    for (int i = 0; i < frame_count && count < MOST_PLACES; i++) {
        Dl_info place;
        if (!is_in_model(frames[i], &place))
            continue;
        /* The frame that the signal has struck is at its instruction, and any other is past it. */
        bool is_struck = i > 0 && frames[i - 1] == signal_return;
        (void)snprintf(file, sizeof file, "%s", place.dli_fname);
        (void)snprintf(addresses[count], sizeof *addresses, "%tx",
                       (char *)frames[i] - (char *)place.dli_fbase - !is_struck);
        words[3 + count] = addresses[count];
        count++;
    }
    if (count > 0)
        run_to_stderr(words);
}

static void report(int number) {
    while (atomic_flag_test_and_set(&is_reporting))
        (void)pause(); /* until the thread that came first ends the process */
    for (size_t i = 0; i < COUNT(signals); i++)
        (void)sigaction(signals[i], &earlier_actions[signals[i]], NULL);
    (void)alarm(PATIENCE_SECONDS);
    char place[512] = "", line[sizeof place + 128];
    if (running)
        qd_whereabouts(running, place, sizeof place);
    (void)snprintf(line, sizeof line, "%sqdevs: %s%scrashed (%s)\n",
                   isatty(STDERR_FILENO) ? "\r\033[K" : "", place, running ? ": " : "",
                   sigdescr_np(number));
    say(line);
    show_lines(__builtin_return_address(0));
    (void)fflush(stdout); /* what the model has printed itself */
    (void)alarm(0);
    (void)raise(number);
}

void report_crashes(void) {
    provide_stack();
    struct sigaction action = {.sa_handler = report, .sa_flags = SA_ONSTACK};
    for (size_t i = 0; i < COUNT(signals); i++)
        (void)sigaction(signals[i], &action, &earlier_actions[signals[i]]);
}
