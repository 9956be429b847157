#include "base/cache.h"

#include "base/vector.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    MAX_ENTRIES = 1000,  /* each store lists them all */
    MAX_BYTES = 1 << 30, /* a few systems of millions of equations */
};

bool qd_join_names(qd_file_name *name, const char *folder, const char *file) {
    return (size_t)snprintf(name->text, sizeof name->text, "%s/%s", folder, file) <
           sizeof name->text;
}

bool qd_cache_folder(qd_file_name *folder) {
    const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    qd_file_name usual;
    if (!base || base[0] != '/') {
        if (!home || !qd_join_names(&usual, home, ".cache"))
            return false;
        base = usual.text;
    }
    if (!qd_join_names(folder, base, "qdevs"))
        return false;
    mkdir(base, S_IRWXU);
    mkdir(folder->text, S_IRWXU);
    struct stat status;
    return stat(folder->text, &status) == 0 && S_ISDIR(status.st_mode) &&
           status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

/* The checksum of a file's first bytes and of the name that it has as an entry. */
static bool checksum(int file, off_t length, const char *entry, XXH64_hash_t *sum) {
    char block[1 << 14];
    *sum = XXH3_64bits(basename(entry), strlen(basename(entry)));
    for (off_t at = 0; at < length; at += (off_t)sizeof block) {
        size_t size = length - at < (off_t)sizeof block ? (size_t)(length - at) : sizeof block;
        if (pread(file, block, size, at) != (ssize_t)size)
            return false;
        *sum = XXH3_64bits_withSeed(block, size, *sum);
    }
    return true;
}

bool qd_cache_holds(const char *entry) {
    int file = open(entry, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    XXH64_hash_t stored = 0, found = 0;
    off_t length = lseek(file, -(off_t)sizeof stored, SEEK_END);
    bool whole = length > 0 && read(file, &stored, sizeof stored) == sizeof stored &&
                 checksum(file, length, entry, &found) && found == stored;
    if (whole)
        futimens(file, NULL);
    close(file);
    return whole;
}

static bool seal(const char *temp_file, const char *entry) {
    int file = open(temp_file, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return false;
    XXH64_hash_t sum = 0;
    off_t length = lseek(file, 0, SEEK_END);
    bool sealed =
        checksum(file, length, entry, &sum) && write(file, &sum, sizeof sum) == sizeof sum;
    return close(file) == 0 && sealed;
}

typedef struct listed {
    char name[NAME_MAX + 1];
    time_t used;
    off_t bytes;
} listed;

static int newest_first(const void *a, const void *b) {
    time_t first = ((const listed *)a)->used, second = ((const listed *)b)->used;
    return (first < second) - (first > second);
}

/* Temporary files that a killed process left behind go the same way as entries. */
static void trim(DIR *folder) {
    QD_VECTOR(listed) files = {0};
    for (const struct dirent *found; (found = readdir(folder));) {
        struct stat status;
        if (fstatat(dirfd(folder), found->d_name, &status, 0) == 0 && S_ISREG(status.st_mode) &&
            QD_PUSH(&files, (listed){.used = status.st_mtime, .bytes = status.st_size}))
            memcpy(files.items[files.count - 1].name, found->d_name, strlen(found->d_name));
    }
    if (files.count)
        qsort(files.items, files.count, sizeof *files.items, newest_first);
    off_t bytes = 0;
    for (size_t i = 0; i < files.count; i++) {
        /* One that could never stay must not take the older ones with it. */
        bool is_too_large = files.items[i].bytes > MAX_BYTES;
        bytes += is_too_large ? 0 : files.items[i].bytes;
        if (is_too_large || i >= MAX_ENTRIES || bytes > MAX_BYTES)
            unlinkat(dirfd(folder), files.items[i].name, 0);
    }
    free(files.items);
}

void qd_cache_store(const char *folder, const char *temp_file, const char *entry) {
    if (!seal(temp_file, entry) || rename(temp_file, entry) != 0)
        unlink(temp_file);
    DIR *listing = opendir(folder);
    if (listing) {
        trim(listing);
        closedir(listing);
    }
}
