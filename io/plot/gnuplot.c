/* Running gnuplot. It is given no file names: its script, picture and complaints are in memory. */
#include "base/child.h"
#include "common/temp_file.h"
#include "plot/script.h"

#include <errno.h>
#include <qdevs/plot.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SCRIPT,
    PICTURE,
    COMPLAINTS,
    STREAM_COUNT
};

static qd_status medium_of(const char *path, qd_medium *medium, qd_error *error) {
    static const char *const extensions[] = {
        [QD_PNG] = ".png", [QD_SVG] = ".svg", [QD_PDF] = ".pdf", [QD_GIF] = ".gif"};
    *medium = QD_PNG;
    while (*medium < QD_CHARACTERS && !qd_has_extension(path, extensions[*medium]))
        ++*medium;
    if (*medium < QD_CHARACTERS || strcmp(path, "-") == 0)
        return QD_OK;
    return qd_fail(
        error, QD_REFUSED,
        "%s: the name of a plot ends in .png, .svg, .pdf or .gif, or is - for the terminal", path);
}

qd_status qd_plot_check_path(const char *path, qd_error *error) {
    qd_medium medium = QD_PNG;
    QD_TRY(medium_of(path, &medium, error));
    return medium == QD_CHARACTERS ? QD_OK : qd_temp_file_try(path, error);
}

static qd_status cannot_draw(int cause, qd_error *error) {
    if (cause == ENOMEM)
        return qd_out_of_memory(error);
    if (cause == ENOENT)
        return qd_fail(error, QD_IO_FAILED,
                       "plots are drawn by gnuplot, which was not found; on Debian: "
                       "apt install gnuplot-nox");
    return qd_fail(error, QD_IO_FAILED, "cannot run gnuplot: %s", strerror(cause));
}

static int terminal_columns(void) {
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col - 1 : 79;
}

static qd_status write_script(const qd_figure *figure, qd_medium medium, int file,
                              qd_error *error) {
    int copy = dup(file);
    FILE *script = copy < 0 ? NULL : fdopen(copy, "w");
    if (!script) {
        int cause = errno;
        if (copy >= 0)
            (void)close(copy);
        return cannot_draw(cause, error);
    }
    qd_write_script(figure, medium, terminal_columns(), script);
    bool written = !ferror(script);
    written &= fclose(script) == 0;
    return written && lseek(file, 0, SEEK_SET) == 0 ? QD_OK : cannot_draw(errno, error);
}

static qd_status run_gnuplot(const int *streams, qd_error *error) {
    /* Named as a file, so that gnuplot stops at an error and reads no settings of the user's. */
    const char *const words[] = {"gnuplot", "--default-settings", "/dev/stdin", NULL};
    int outcome = 0, cause = qd_run_child(*words, words, streams, &outcome);
    if (cause != 0)
        return cannot_draw(cause, error);
    if (outcome == 0)
        return QD_OK;
    if (WIFSIGNALED(outcome) && (WTERMSIG(outcome) == SIGINT || WTERMSIG(outcome) == SIGTERM))
        return qd_fail(error, QD_INTERRUPTED, "interrupted while drawing");
    char complaints[512] = "";
    off_t size = lseek(streams[COMPLAINTS], 0, SEEK_END), room = sizeof complaints - 1;
    (void)!pread(streams[COMPLAINTS], complaints, (size_t)room, size > room ? size - room : 0);
    return qd_fail(error, QD_IO_FAILED, "gnuplot failed:\n%s", complaints);
}

static qd_status save(int picture, const char *path, qd_error *error) {
    qd_temp_file temp_file;
    QD_TRY(qd_temp_file_open(&temp_file, path, error));
    char piece[1 << 14];
    int cause = 0;
    ssize_t count = 0;
    for (off_t done = 0; !cause && (count = pread(picture, piece, sizeof piece, done));
         done += count)
        cause =
            count < 0 ? errno : qd_temp_file_write(&temp_file, piece, (size_t)count, (size_t)done);
    return qd_temp_file_conclude(&temp_file, cause, error);
}

static qd_status render(const qd_figure *figure, const char *path, const int *files,
                        qd_error *error) {
    qd_medium medium = QD_PNG;
    QD_TRY(medium_of(path, &medium, error));
    if (figure->frame_count > 1 && medium != QD_GIF)
        return qd_fail(error, QD_REFUSED, "%s: the name of an animation ends in .gif", path);
    if (!qd_has_room(figure))
        return qd_fail(error, QD_REFUSED, "the plot's %zu panels do not fit into that size",
                       figure->panel_count);
    QD_TRY(write_script(figure, medium, files[SCRIPT], error));
    if (medium == QD_CHARACTERS)
        return run_gnuplot((int[]){files[SCRIPT], STDOUT_FILENO, files[COMPLAINTS]}, error);
    QD_TRY(run_gnuplot(files, error));
    return save(files[PICTURE], path, error);
}

qd_status qd_figure_draw(qd_figure *figure, qd_status status, const char *path, qd_error *error) {
    if (status == QD_OK && figure->arena.exhausted)
        status = qd_out_of_memory(error);
    int files[STREAM_COUNT], count = 0;
    for (; status == QD_OK && count < STREAM_COUNT; count++)
        if ((files[count] = memfd_create("gnuplot", MFD_CLOEXEC)) < 0)
            status = cannot_draw(errno, error);
    if (status == QD_OK)
        status = render(figure, path, files, error);
    while (count-- > 0)
        if (files[count] >= 0)
            (void)close(files[count]);
    qd_arena_free(&figure->arena);
    return status;
}
