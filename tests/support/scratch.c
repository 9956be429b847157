#include "support/scratch.h"

#include "base/file.h"

#include <criterion/criterion.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

static char folder[] = "/tmp/qdevs-test-XXXXXX";
static qd_bytes last_read;

void enter_scratch(void) {
    cr_assert(mkdtemp(folder) && chdir(folder) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void leave_scratch(void) {
    (void)nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void write_text(const char *path, const char *text) {
    FILE *file = fopen(path, "wb");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

const char *text_of(const char *path) {
    last_read.count = 0;
    (void)qd_read_file(path, 1 << 28, &last_read, NULL);
    return QD_PUSH(&last_read, '\0') ? last_read.items : "";
}

bool exists(const char *path) {
    return access(path, F_OK) == 0;
}
