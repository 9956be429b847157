#include "import/archive.h"

#include "base/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zip.h>

/* Well above FMUs that carry a whole tool's runtime. */
enum {
    MOST_GIBIBYTES = 2,
    MOST_FILES = 100000,
    DEEPEST_FOLDER = 64
};

typedef struct unpacker {
    const char *path;
    zip_t *zip;
    qd_unpacked *result;
    qd_error *error;
} unpacker;

static qd_status refuse_damaged(const unpacker *self, const char *entry, const char *cause) {
    return qd_fail(self->error, QD_REFUSED, "%s is damaged: %s: %s", self->path, entry, cause);
}

/* Tools on Windows write backslashes, against the standard. */
static bool is_separator(char letter) {
    return letter == '/' || letter == '\\';
}

static bool leaves_folder(const char *name) {
    if (is_separator(name[0]) || (name[0] && name[1] == ':'))
        return true;
    for (const char *part = name; *part; part += *part != '\0') {
        size_t length = strcspn(part, "/\\");
        if (length == 2 && strncmp(part, "..", 2) == 0)
            return true;
        part += length;
    }
    return false;
}

static size_t depth_of(const char *name) {
    size_t depth = 0;
    for (; *name; name++)
        depth += is_separator(*name);
    return depth;
}

/* Goes by the archive's directory, so that nothing is written for one that is refused. */
static qd_status check_entries(const unpacker *self) {
    zip_int64_t count = zip_get_num_entries(self->zip, 0);
    if (count > MOST_FILES)
        return qd_fail(self->error, QD_REFUSED, "%s holds more files than the limit of %d",
                       self->path, MOST_FILES);
    uint64_t room = (uint64_t)MOST_GIBIBYTES << 30;
    for (zip_int64_t i = 0; i < count; i++) {
        zip_stat_t entry;
        if (zip_stat_index(self->zip, (zip_uint64_t)i, 0, &entry) != 0)
            return refuse_damaged(self, "its directory", zip_strerror(self->zip));
        if (leaves_folder(entry.name))
            return qd_fail(self->error, QD_REFUSED, "%s holds a path that leaves its folder: %s",
                           self->path, entry.name);
        if (depth_of(entry.name) > DEEPEST_FOLDER)
            return qd_fail(self->error, QD_REFUSED, "%s nests folders deeper than the limit of %d",
                           self->path, DEEPEST_FOLDER);
        if (entry.size > room)
            return qd_fail(self->error, QD_REFUSED, "%s unpacks to more than the limit of %d GiB",
                           self->path, MOST_GIBIBYTES);
        room -= entry.size;
    }
    return QD_OK;
}

static qd_status fail_to_write(const unpacker *self, const char *name) {
    return qd_fail(self->error, QD_IO_FAILED, "cannot unpack %s to %s: %s", self->path, name,
                   strerror(errno));
}

/* Those in `name` from `rest` on. One that cannot be made shows when a file is to go into it. */
static void make_folders(const char *name, char *rest) {
    for (char *at = rest; *at; at++) {
        if (!is_separator(*at))
            continue;
        *at = '\0';
        (void)mkdir(name, S_IRWXU);
        *at = '/';
    }
}

static qd_status copy(const unpacker *self, const zip_stat_t *entry, zip_file_t *from, FILE *to,
                      const char *name) {
    char block[1 << 14];
    for (uint64_t left = entry->size;;) {
        zip_int64_t size = zip_fread(from, block, sizeof block);
        if (size < 0)
            return refuse_damaged(self, entry->name, zip_file_strerror(from));
        if ((uint64_t)size > left || (size == 0 && left > 0))
            return refuse_damaged(self, entry->name, "it is not of the size that is declared");
        if (size == 0)
            return QD_OK;
        if (fwrite(block, (size_t)size, 1, to) != 1)
            return fail_to_write(self, name);
        left -= (uint64_t)size;
    }
}

/* Whatever an entry claims to be, it becomes a plain file. So no link leads out of the folder. */
static qd_status write_file(const unpacker *self, const zip_stat_t *entry, const char *name) {
    zip_file_t *from = zip_fopen_index(self->zip, entry->index, 0);
    if (!from)
        return qd_fail(self->error, QD_REFUSED, "cannot read %s in %s: %s", entry->name, self->path,
                       zip_strerror(self->zip));
    FILE *to = fopen(name, "we");
    qd_status status = to && fchmod(fileno(to), S_IRWXU) == 0 ? copy(self, entry, from, to, name)
                                                              : fail_to_write(self, name);
    if (to && fclose(to) != 0 && status == QD_OK)
        status = fail_to_write(self, name);
    zip_fclose(from);
    return status;
}

static qd_status unpack_entry(const unpacker *self, zip_uint64_t index) {
    zip_stat_t entry;
    qd_file_name name;
    const char *folder = self->result->folder.name.text;
    if (zip_stat_index(self->zip, index, 0, &entry) != 0 ||
        !qd_join_names(&name, folder, entry.name))
        return refuse_damaged(self, "its directory", "a name is too long");
    size_t kept = strlen(folder) + 1;
    make_folders(name.text, name.text + kept);
    if (name.text[strlen(name.text) - 1] == '/')
        return QD_OK;
    self->result->hash += qd_hash_mix(qd_hash_text(entry.size, name.text + kept), entry.crc);
    return write_file(self, &entry, name.text);
}

static qd_status unpack(const unpacker *self) {
    QD_TRY(check_entries(self));
    QD_TRY(qd_make_temp_folder(&self->result->folder, "qdevs-fmu-XXXXXX", self->error));
    for (zip_int64_t i = 0; i < zip_get_num_entries(self->zip, 0); i++)
        QD_TRY(unpack_entry(self, (zip_uint64_t)i));
    return QD_OK;
}

static qd_status refuse_to_open(const char *path, int code, qd_error *error) {
    zip_error_t cause;
    zip_error_init_with_code(&cause, code);
    bool is_readable = code != ZIP_ER_NOENT && code != ZIP_ER_OPEN && code != ZIP_ER_OPNOTSUPP;
    qd_fail(error, QD_REFUSED, is_readable ? "%s is damaged, or no FMU: %s" : "cannot read %s: %s",
            path, zip_error_strerror(&cause));
    zip_error_fini(&cause);
    return QD_REFUSED;
}

qd_status qd_unpack_fmu(const char *path, qd_unpacked *unpacked, qd_error *error) {
    int code = 0;
    *unpacked = (qd_unpacked){0};
    unpacker self = {path, zip_open(path, ZIP_RDONLY, &code), unpacked, error};
    if (!self.zip)
        return refuse_to_open(path, code, error);
    qd_status status = unpack(&self);
    zip_discard(self.zip);
    return status;
}
