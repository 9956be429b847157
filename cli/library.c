/* qdevs library: fetches Modelica libraries, and lists them. */
#include "commands.h"
#include "names.h"
#include "report.h"

#include <errno.h>
#include <ftw.h>
#include <qdevs/modelica.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    OPEN_FOLDERS = 16 /* while a tree is removed */
};

/* The libraries whose files are under `folder`, which may be empty. */
typedef struct selection {
    const char *folder;
    bool is_printed;
    size_t count;
} selection;

static void select_library(void *context, const qd_listed_library *library) {
    selection *chosen = context;
    size_t length = strlen(chosen->folder);
    if (strncmp(library->file, chosen->folder, length) != 0 || library->file[length] != '/')
        return;
    chosen->count++;
    if (chosen->is_printed)
        printf("%-28s %-10s %s\n", library->name, *library->version ? library->version : "-",
               library->file);
}

static qd_status list(const options *given, qd_error *error) {
    qd_modelica_options reading = {.library_folders = given->library_folders.items,
                                   .library_folder_count = given->library_folders.count};
    selection all = {.folder = "", .is_printed = true};
    TRY(qd_modelica_list_libraries(&reading, select_library, &all, error));
    if (all.count == 0)
        complain("note: no library was found; qdevs library add URL [TAG] fetches one");
    return QD_OK;
}

static qd_status join(file_name *path, const char *folder, const char *entry, qd_error *error) {
    if (snprintf(path->text, sizeof path->text, "%s/%s", folder, entry) >= PATH_MAX)
        return fail(error, QD_REFUSED, "the name of the library's folder is too long");
    return QD_OK;
}

/* Makes the user's folder if need be. Its name is resolved, as those of libraries' files are. */
static qd_status open_home(file_name *home, qd_error *error) {
    char path[PATH_MAX];
    if (!qd_modelica_library_folder(path, sizeof path))
        return fail(error, QD_REFUSED,
                    "there is no folder for libraries: set HOME or XDG_DATA_HOME");
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        (void)mkdir(path, S_IRWXU);
        *slash = '/';
    }
    if ((mkdir(path, S_IRWXU) != 0 && errno != EEXIST) || !realpath(path, home->text))
        return fail(error, QD_IO_FAILED, "cannot make %s: %s", path, strerror(errno));
    return QD_OK;
}

/* "REPOSITORY TAG", so that versions lie side by side. It has no slash, and no dot at its start. */
static file_name clone_name(const char *url, const char *tag) {
    file_name name, local;
    url = realpath(url, local.text) ? local.text : url;
    const char *end = url + strlen(url);
    while (end > url && end[-1] == '/')
        end--;
    if (end - url > 4 && strncmp(end - 4, ".git", 4) == 0)
        end -= 4 + (end[-5] == '/');
    const char *start = end;
    while (start > url && !strchr("/:", start[-1]))
        start--;
    (void)snprintf(name.text, sizeof name.text, "%s%.*s%s%s",
                   start == end || *start == '.' ? "library" : "", (int)(end - start), start,
                   tag ? " " : "", tag ? tag : "");
    for (char *slash = name.text; (slash = strchr(slash, '/'));)
        *slash = '_';
    return name;
}

static qd_status run_git(const char *url, const char *tag, const char *target, qd_error *error) {
    const char *words[12] = {"git",   "-c",        "advice.detachedHead=false",
                             "clone", "--depth=1", "--no-local"};
    const char **end = words;
    while (*end)
        end++;
    if (tag) {
        *end++ = "--branch";
        *end++ = tag;
    }
    *end++ = "--";
    *end++ = url;
    *end = target;
    union {
        const char **given;
        char *const *taken; /* and not changed */
    } arguments = {words};
    pid_t child = 0;
    int outcome = 0, failure = posix_spawnp(&child, "git", NULL, NULL, arguments.taken, environ);
    if (failure)
        return fail(error, QD_IO_FAILED, "cannot run git: %s", strerror(failure));
    while (waitpid(child, &outcome, 0) < 0 && errno == EINTR)
        continue;
    if (!WIFEXITED(outcome) || WEXITSTATUS(outcome) != 0)
        return fail(error, QD_IO_FAILED, "git could not clone %s%s%s; nothing was added", url,
                    tag ? " at " : "", tag ? tag : "");
    return QD_OK;
}

static qd_status fetch(const char *url, const char *tag, const char *staging, const char *target,
                       qd_error *error) {
    file_name clone;
    TRY(join(&clone, staging, basename(target), error));
    TRY(run_git(url, tag, clone.text, error));
    selection fetched = {.folder = staging};
    qd_modelica_options reading = {.library_folders = &staging, .library_folder_count = 1};
    TRY(qd_modelica_list_libraries(&reading, select_library, &fetched, error));
    if (fetched.count == 0)
        return fail(error, QD_REFUSED, "%s has no Modelica library at its top; nothing was added",
                    url);
    if (rename(clone.text, target) != 0)
        return fail(error, QD_IO_FAILED, "cannot make %s: %s", target, strerror(errno));
    return QD_OK;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *walk) {
    (void)about, (void)kind, (void)walk;
    return remove(path);
}

/* The clone is made in a hidden folder, which no search enters, and appears only when it is whole.
 */
static qd_status add(const char *url, const char *tag, qd_error *error) {
    file_name home, target, staging;
    TRY(open_home(&home, error));
    TRY(join(&target, home.text, clone_name(url, tag).text, error));
    if (access(target.text, F_OK) == 0)
        return fail(error, QD_REFUSED, "'%s' is there already; to fetch it anew, remove it first",
                    target.text);
    TRY(join(&staging, home.text, ".adding-XXXXXX", error));
    if (!mkdtemp(staging.text))
        return fail(error, QD_IO_FAILED, "cannot write to %s: %s", home.text, strerror(errno));
    qd_status status = fetch(url, tag, staging.text, target.text, error);
    (void)nftw(staging.text, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    TRY(status);
    selection added = {.folder = target.text, .is_printed = true};
    return qd_modelica_list_libraries(NULL, select_library, &added, error);
}

int library_command(const options *given) {
    const char *const *words = given->files.items;
    size_t count = given->files.count;
    qd_error error;
    if (strcmp(words[0], "list") == 0 && count == 1)
        return conclude(list(given, &error), &error);
    if (strcmp(words[0], "add") == 0 && (count == 2 || count == 3))
        return conclude(add(words[1], count == 3 ? words[2] : NULL, &error), &error);
    complain("expected qdevs library add URL [TAG], or qdevs library list");
    return EXIT_REFUSED;
}
