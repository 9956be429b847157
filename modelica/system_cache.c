#include "system_cache.h"

#include "analysis/archive.h"

#include <stdlib.h>
#include <sys/stat.h>

enum {
    LEAST_SIZE = 50000 /* in slots and nodes, which take some 50 ms to make */
};

static const char format[] = "system of qdevs";

static uint64_t hash_texts(uint64_t hash, const char *const *texts, size_t count) {
    for (size_t i = 0; i < count; i++)
        hash = qd_hash_text(hash, texts[i]);
    return qd_hash_mix(hash, count);
}

static uint64_t key_of(const qd_text_origin *origin, const qd_source *source) {
    const qd_modelica_options *options = &origin->options;
    uint64_t hash = qd_hash_text(qd_hash_bytes(source->text, source->length), origin->path);
    hash = qd_hash_mix(hash, origin->text != NULL);
    hash = hash_texts(hash, &options->model, options->model != NULL);
    hash = hash_texts(hash, options->modifiers, options->modifier_count);
    for (size_t i = 0; i < options->assignment_count; i++)
        hash = qd_hash_mix(qd_hash_text(hash, options->assignments[i].name),
                           qd_bits_of(options->assignments[i].value));
    return hash;
}

/* Unlike a pipe, a file can be read again if the cache does not have its system. */
static bool is_one_text(const qd_text_origin *origin) {
    struct stat about;
    return origin->options.library_count == 0 &&
           (origin->text || (stat(origin->path, &about) == 0 && S_ISREG(about.st_mode)));
}

uint64_t qd_system_key(const qd_text_origin *origin, const qd_flat *flat) {
    size_t own = qd_count_built_in(&flat->sources);
    return is_one_text(origin) && !flat->reads_outside && flat->sources.files.count == own + 1
               ? key_of(origin, &flat->sources.files.items[own])
               : 0;
}

static void hash_library(void *hash, const qd_listed_library *library) {
    const char *texts[] = {library->name, library->version, library->file};
    *(uint64_t *)hash = hash_texts(*(uint64_t *)hash, texts, QD_COUNT(texts));
}

/* Returns whether all went well. A library that has been installed since may hide a built-in class.
 */
static bool walk(qd_modelica_system *made, const qd_modelica_options *options, bool *has_origin,
                 qd_archive *archive) {
    uint64_t libraries = 0;
    if (qd_modelica_list_libraries(options, hash_library, &libraries, NULL) != QD_OK)
        return false;
    qd_archive_expect(archive, &libraries, sizeof libraries, "the libraries have changed");
    qd_archive_bytes(archive, has_origin, sizeof *has_origin);
    if (!archive->has_failed)
        qd_archive_assembled(made, archive);
    return qd_archive_end(archive);
}

void qd_keep_system(qd_modelica_system *made, uint64_t key, const qd_modelica_options *options) {
    if (key == 0 || (size_t)made->system.slot_count + made->system.node_count < LEAST_SIZE)
        return;
    qd_archive archive = qd_archive_to_save(format);
    if (walk(made, options, &(bool){made->origin != NULL}, &archive))
        qd_keep_note(key, (qd_image){archive.written.items, archive.written.count});
    free(archive.written.items);
}

static bool recall(qd_modelica_system *made, qd_text_origin origin, const qd_source *source) {
    qd_image note = qd_recall_note(key_of(&origin, source));
    if (!note.bytes)
        return false;
    qd_archive archive = qd_archive_to_restore(format, note.bytes, note.size);
    bool has_origin = false;
    bool is_whole = walk(made, &origin.options, &has_origin, &archive);
    free(note.bytes);
    origin.text = source->text;
    if (is_whole && has_origin)
        made->origin = qd_copy_origin(origin, &made->system.arena);
    return is_whole && !made->system.arena.exhausted;
}

bool qd_recall_system(qd_modelica_system *made, const qd_text_origin *origin) {
    if (!is_one_text(origin))
        return false;
    qd_sources sources = {0};
    qd_error unwanted;
    qd_status status = origin->text ? qd_sources_add(&sources, origin->path, origin->text,
                                                     strlen(origin->text), &unwanted)
                                    : qd_sources_read(&sources, origin->path, &unwanted);
    bool is_recalled = status == QD_OK && recall(made, *origin, sources.files.items);
    qd_sources_free(&sources);
    return is_recalled;
}
