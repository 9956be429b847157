#include "base/includes.h"

#include <limits.h>
#include <qdevs/module.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    MOST_FILES = 1000 /* ends the search in a model with endless includes */
};

typedef struct hasher {
    uint64_t hash;
    const char *const *flags;
    size_t flag_count, file_count;
    bool is_unsure;
    ino_t files[MOST_FILES]; /* so that each counts once */
} hasher;

static bool is_new(hasher *self, ino_t file) {
    for (size_t i = 0; i < self->file_count; i++)
        if (self->files[i] == file)
            return false;
    self->is_unsure |= self->file_count == MOST_FILES;
    if (self->file_count == MOST_FILES)
        return false;
    self->files[self->file_count++] = file;
    return true;
}

static void follow_line(hasher *self, const char *line, const char *includer);

/* False if there is no such file. */
static bool add_file(hasher *self, const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    FILE *file = is_new(self, status.st_ino) ? fopen(path, "re") : NULL;
    if (!file)
        return true;
    for (char line[1024]; fgets(line, sizeof line, file);) {
        self->hash = XXH3_64bits_withSeed(line, strlen(line), self->hash);
        follow_line(self, line, path);
    }
    (void)fclose(file);
    return true;
}

static bool add_file_in(hasher *self, const char *folder, size_t length, const char *name) {
    char path[PATH_MAX];
    length = *name == '/' ? 0 : length;
    int size =
        snprintf(path, sizeof path, "%.*s%s%s", (int)length, folder, length ? "/" : "", name);
    return size < PATH_MAX && add_file(self, path);
}

/* Looks where the compiler does, and in its order. */
static void follow_line(hasher *self, const char *line, const char *includer) {
    char opening[2], name[256];
    if (line[strspn(line, " \t\r\n")] != '#')
        return;
    if (sscanf(line, " # include %1[\"<]%255[^\">]", opening, name) != 2) {
        self->is_unsure |= sscanf(line, " # include%1s", opening) == 1;
        return;
    }
    bool found = *opening == '"' &&
                 add_file_in(self, includer, (size_t)(basename(includer) - includer), name);
    for (size_t i = 0; i < self->flag_count && !found; i++)
        found = strncmp(self->flags[i], "-I", 2) == 0 &&
                add_file_in(self, self->flags[i] + 2, strlen(self->flags[i] + 2), name);
}

bool qd_is_source_flag(const char *flag) {
    return flag[0] == '/' && flag[1] && strcmp(flag + strlen(flag) - 2, ".c") == 0;
}

bool qd_hash_code(uint64_t *hash, const char *text, const char *path, const char *const *flags,
                  size_t flag_count) {
    hasher self = {*hash, flags, .flag_count = flag_count};
    if (path)
        add_file(&self, path);
    for (const char *line = text; *line; line = strchrnul(line + 1, '\n'))
        follow_line(&self, line, "");
    *hash = self.hash;
    return !self.is_unsure && !getenv("CPATH") && !getenv("C_INCLUDE_PATH");
}

uint64_t qd_hash_includes(uint64_t hash, const char *text, const char *const *flags,
                          size_t flag_count) {
    qd_hash_code(&hash, text, NULL, flags, flag_count);
    for (size_t i = 0; i < flag_count; i++)
        if (qd_is_source_flag(flags[i]))
            qd_hash_code(&hash, "", flags[i], flags, flag_count);
    return hash;
}

uint64_t qd_module_edition(const char *path) {
    hasher self = {0};
    if (path)
        add_file(&self, path);
    return self.hash;
}
