#include "export/exporter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zip.h>

const char *qd_exporter_text(qd_exporter *self, const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    self->arena->exhausted |= length < 0;
    if (length < 0)
        return "";
    const char *kept = qd_arena_text(self->arena, text, (size_t)length);
    free(text);
    return kept ? kept : "";
}

void qd_add_fmu_entry(qd_exporter *self, qd_fmu_entry entry) {
    for (size_t i = 0; i < self->entries.count; i++)
        if (strcmp(self->entries.items[i].name, entry.name) == 0)
            return;
    self->arena->exhausted |= !QD_PUSH(&self->entries, entry);
}

static bool add_to_zip(zip_t *zip, const qd_fmu_entry *entry) {
    const zip_uint32_t level = 6; /* libzip's own 9 takes four times as long, to save 1 % */
    const zip_uint32_t mode = S_IFREG | S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH;
    zip_source_t *source = entry->file ? zip_source_file(zip, entry->file, 0, -1)
                                       : zip_source_buffer(zip, entry->bytes, entry->size, 0);
    zip_int64_t index = source ? zip_file_add(zip, entry->name, source, ZIP_FL_ENC_GUESS) : -1;
    if (index < 0)
        zip_source_free(source);
    return index >= 0 &&
           zip_set_file_compression(zip, (zip_uint64_t)index, ZIP_CM_DEFLATE, level) == 0 &&
           zip_file_set_external_attributes(zip, (zip_uint64_t)index, 0, ZIP_OPSYS_UNIX,
                                            mode << 16) == 0;
}

qd_status qd_write_fmu(const qd_exporter *self, const char *path) {
    int code = 0;
    zip_t *zip = zip_open(path, ZIP_CREATE | ZIP_TRUNCATE, &code);
    if (!zip) {
        zip_error_t cause;
        zip_error_init_with_code(&cause, code);
        qd_fail(self->error, QD_IO_FAILED, "cannot write %s: %s", path, zip_error_strerror(&cause));
        zip_error_fini(&cause);
        return QD_IO_FAILED;
    }
    bool is_whole = true;
    for (size_t i = 0; is_whole && i < self->entries.count; i++)
        is_whole = add_to_zip(zip, &self->entries.items[i]);
    if (is_whole && zip_close(zip) == 0)
        return QD_OK;
    qd_fail(self->error, QD_IO_FAILED, "cannot write %s: %s", path, zip_strerror(zip));
    zip_discard(zip);
    return QD_IO_FAILED;
}
