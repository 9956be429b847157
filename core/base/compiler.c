#include "base/compiler.h"

#include "base/cache.h"
#include "base/child.h"
#include "base/elf_stack.h"
#include "base/error.h"
#include "base/includes.h"
#include "base/journal.h"
#include "base/linkage.h"
#include "base/vector.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#ifdef __x86_64__
#include <cpuid.h>
#define NATIVE "-march=native", "-mprefer-vector-width=512"
#define TRUSTS_TCC true
#else
#define NATIVE "-mcpu=native"
#define TRUSTS_TCC false /* its arithmetic has not been compared there */
#endif

enum {
    MAX_WORDS = 128,
    LATE_WORDS = 3, /* for the output and the end */
};

/* A file of C, compiled apart. */
typedef struct object {
    qd_file_name source;
    qd_image image;
} object;

typedef QD_VECTOR(object) object_list;

/* One call of the compiler. */
typedef struct invocation {
    const char *source;        /* its standard input */
    const char *file;          /* what it compiles instead, or NULL */
    const qd_support *support; /* or NULL */
    qd_image *image;           /* receives the compiled file, unless NULL */
    qd_module *module;         /* the result */
    object_list objects;       /* which are linked in, if it has a support */
    bool makes_object;         /* and not a shared library */
    bool is_tcc, is_debuggable;
    uint64_t edition;        /* of the files that it reads */
    char compiler[PATH_MAX]; /* $CC, cut into the first words */
    qd_file_name program;
    struct stat program_status;
    const char *words[MAX_WORDS + LATE_WORDS];
    size_t word_count, first_flag;
} invocation;

static _Thread_local struct {
    qd_compile_function *compile;
    void *context;
} delegate;

void qd_delegate_compiling(qd_compile_function *compile, void *context) {
    delegate.compile = compile;
    delegate.context = context;
}

static void add_words(invocation *job, const char *const *words) {
    for (; words && *words; words++)
        if (job->word_count++ < MAX_WORDS)
            job->words[job->word_count - 1] = *words;
}

static qd_status check_word_count(size_t count, qd_error *error) {
    return count <= MAX_WORDS
               ? QD_OK
               : qd_fail(error, QD_REFUSED, "more than %d arguments for the C compiler", MAX_WORDS);
}

static bool is_program(invocation *job) {
    return stat(job->program.text, &job->program_status) == 0 &&
           S_ISREG(job->program_status.st_mode) && access(job->program.text, X_OK) == 0;
}

static bool find_program(invocation *job) {
    const char *name = job->words[0], *folders = getenv("PATH");
    qd_file_name *program = &job->program;
    if (strchr(name, '/'))
        return snprintf(program->text, sizeof program->text, "%s", name) > 0 && is_program(job);
    for (folders = folders ? folders : "/usr/bin:/bin"; *folders; folders += *folders == ':') {
        int length = (int)strcspn(folders, ":");
        int size = snprintf(program->text, sizeof program->text, "%.*s/%s", length, folders, name);
        if ((size_t)size < sizeof program->text && is_program(job))
            return true;
        folders += length;
    }
    return false;
}

static bool prepare_tcc(invocation *job) {
    add_words(job, (const char *[]){"tcc", "-shared", "-w", "-", "-lm", NULL});
    job->is_tcc = TRUSTS_TCC && find_program(job);
    job->first_flag = job->word_count = job->is_tcc ? job->word_count : 0;
    return job->is_tcc;
}

static qd_status prepare(invocation *job, const char *const *flags, qd_error *error) {
    bool is_unoptimized =
        !job->file && !job->support && flags && *flags && strcmp(*flags, QD_UNOPTIMIZED) == 0;
    if (is_unoptimized && prepare_tcc(job))
        return QD_OK;
    const char *given = getenv("CC");
    char *rest = job->compiler;
    if ((size_t)snprintf(rest, sizeof job->compiler, "%s", given ? given : "") >=
        sizeof job->compiler)
        return qd_fail(error, QD_REFUSED, "the environment variable CC is too long");
    for (const char *word; (word = strtok_r(rest, " \t", &rest));)
        add_words(job, (const char *[]){word, NULL});
    if (!job->word_count)
        add_words(job, (const char *[]){"cc", NULL});
    /* Code for a journal must find its libraries where the program that loads it says. */
    add_words(job, qd_has_journal() ? (const char *[]){"-Wl,--disable-new-dtags", NULL}
                                    : (const char *[]){NATIVE, NULL});
    add_words(job, (const char *[]){"-shared", "-fPIC", "-pipe", "-O2", "-x", "c",
                                    job->file ? job->file : "-", "-x", "none", NULL});
    if (job->is_debuggable)
        add_words(job, (const char *[]){"-g", NULL});
    job->first_flag = job->word_count;
    for (; flags && *flags; flags++)
        if (!job->support || !qd_is_source_flag(*flags))
            add_words(job, (const char *[]){*flags, NULL});
    add_words(job, (const char *[]){job->makes_object ? "-c" : "-lm", NULL});
    QD_TRY(check_word_count(job->word_count, error));
    if (!find_program(job))
        return qd_fail(error, QD_IO_FAILED,
                       "models are compiled to native code, but the C compiler '%s' was not found; "
                       "install one (on Debian: apt install gcc) or name it in CC",
                       job->words[0]);
    return QD_OK;
}

static void hash_processor(XXH3_state_t *state) {
    unsigned long features[] = {getauxval(AT_HWCAP), getauxval(AT_HWCAP2)};
    XXH3_128bits_update(state, features, sizeof features);
#ifdef __x86_64__
    static const unsigned leaves[][2] = {{1, 0}, {7, 0}, {7, 1}, {0x80000001, 0}};
    for (size_t i = 0; i < QD_COUNT(leaves); i++) {
        unsigned words[4] = {0};
        __get_cpuid_count(leaves[i][0], leaves[i][1], &words[0], &words[1], &words[2], &words[3]);
        if (leaves[i][0] == 1)
            words[1] = 0; /* the number of the core that asks */
        XXH3_128bits_update(state, words, sizeof words);
    }
#endif
}

static bool name_entry(const invocation *job, const char *folder, qd_file_name *entry) {
    XXH3_state_t state;
    XXH3_INITSTATE(&state);
    XXH3_128bits_reset(&state);
    XXH3_128bits_update(&state, job->source, strlen(job->source) + 1);
    for (size_t i = 0; i < job->word_count; i++)
        XXH3_128bits_update(&state, job->words[i], strlen(job->words[i]) + 1);
    long long version[] = {job->program_status.st_size, job->program_status.st_mtime};
    XXH3_128bits_update(&state, version, sizeof version);
    XXH3_128bits_update(&state, &job->edition, sizeof job->edition);
    hash_processor(&state);
    XXH128_hash_t key = XXH3_128bits_digest(&state);
    char name[40];
    return snprintf(name, sizeof name, "%016llx%016llx.so", (unsigned long long)key.high64,
                    (unsigned long long)key.low64) > 0 &&
           qd_join_names(entry, folder, name);
}

static qd_status report_failure(const invocation *job, int log, qd_error *error) {
    char words[sizeof error->message] = "";
    if (pread(log, words, sizeof words - 1, 0) < 0)
        words[0] = '\0';
    if (job->file)
        return qd_fail(error, QD_REFUSED, "%s does not compile:\n%s", job->file, words);
    return qd_fail(error, QD_IO_FAILED, "the C compiler '%s' failed on the model's code:\n%s",
                   job->words[0], words);
}

static qd_status run(invocation *job, const char *output, qd_error *error) {
    job->words[job->word_count] = "-o";
    job->words[job->word_count + 1] = output;
    int input = memfd_create("source", MFD_CLOEXEC), log = memfd_create("log", MFD_CLOEXEC);
    size_t length = strlen(job->source);
    bool ready = input >= 0 && log >= 0 && pwrite(input, job->source, length, 0) == (ssize_t)length;
    const int streams[] = {input, log, log};
    int outcome = 0;
    int failure = ready ? qd_run_child(job->program.text, job->words, streams, &outcome) : errno;
    job->words[job->word_count + 1] = NULL;
    qd_status status = QD_OK;
    if (!ready || failure)
        status = qd_fail(error, QD_IO_FAILED, "cannot start the C compiler '%s': %s", job->words[0],
                         strerror(failure));
    else if (WIFSIGNALED(outcome) && (WTERMSIG(outcome) == SIGINT || WTERMSIG(outcome) == SIGTERM))
        status = qd_fail(error, QD_INTERRUPTED, "interrupted while compiling the model");
    else if (outcome != 0)
        status = report_failure(job, log, error);
    else if (job->is_tcc && !qd_forbid_executable_stack(output))
        status =
            qd_fail(error, QD_IO_FAILED, "cannot complete the code that tcc wrote to %s", output);
    if (input >= 0)
        close(input);
    if (log >= 0)
        close(log);
    return status;
}

static bool make_temp_file(qd_file_name *temp_file, const char *folder, qd_error *error) {
    int file =
        qd_join_names(temp_file, folder, "new-XXXXXX") ? mkostemp(temp_file->text, O_CLOEXEC) : -1;
    if (file < 0)
        qd_fail(error, QD_IO_FAILED, "cannot write compiled code to %s: %s", folder,
                strerror(errno));
    else
        close(file);
    return file >= 0;
}

/* dlopen() knows a library by its name, which here is the number of a descriptor. So that is raised
 * past those under which other copies are still loaded. */
static int name_anew(const char *process, int file, qd_file_name *name) {
    while (file >= 0) {
        (void)snprintf(name->text, sizeof name->text, "/proc/%s/fd/%d", process, file);
        void *namesake = dlopen(name->text, RTLD_NOW | RTLD_NOLOAD);
        if (!namesake)
            break;
        dlclose(namesake);
        int higher = fcntl(file, F_DUPFD_CLOEXEC, file + 1);
        close(file);
        file = higher;
    }
    return file;
}

/* A debugger reads the lines of a library from the file that it was loaded as, at any later time.
 * This name outlasts the file's own, and leaves nothing behind. qd_module_free() closes it. */
static qd_module *load_for_debuggers(const char *path) {
    char process[16] = "";
    qd_file_name name;
    int file = readlink("/proc/self", process, sizeof process - 1) > 0
                   ? name_anew(process, open(path, O_RDONLY | O_CLOEXEC), &name)
                   : -1;
    qd_module *module = dlopen(file >= 0 ? name.text : path, RTLD_NOW | RTLD_LOCAL);
    if (!module && file >= 0)
        close(file);
    return module;
}

/* On success the file `temp_file` is left for the caller to keep or remove, and job->module is
 * what it holds, unless that is an object. */
static bool build_in(invocation *job, const char *folder, qd_file_name *temp_file,
                     qd_error *error) {
    if (!make_temp_file(temp_file, folder, error))
        return false;
    bool is_built = run(job, temp_file->text, error) == QD_OK;
    if (is_built && !job->makes_object) {
        job->module = job->is_debuggable ? load_for_debuggers(temp_file->text)
                                         : dlopen(temp_file->text, RTLD_NOW | RTLD_LOCAL);
        is_built = job->module;
        if (!is_built)
            qd_fail(error, job->file ? QD_REFUSED : QD_IO_FAILED, "cannot load %s: %s",
                    job->file ? job->file : "the model's code", dlerror());
    }
    if (!is_built)
        unlink(temp_file->text);
    return is_built;
}

static bool write_file(const char *path, const char *bytes, size_t size) {
    FILE *file = fopen(path, "we");
    bool is_written = file && fwrite(bytes, 1, size, file) == size;
    return file && fclose(file) == 0 && is_written;
}

static bool write_input(qd_file_name *path, const char *folder, const char *name, const char *bytes,
                        size_t size) {
    return qd_join_names(path, folder, name) && write_file(path->text, bytes, size);
}

/* The header, the source of the support, and then the objects. */
static bool write_inputs(const invocation *job, const char *folder, qd_file_name *paths) {
    const qd_support *it = job->support;
    bool is_written =
        write_input(&paths[0], folder, it->header_name, it->header, strlen(it->header)) &&
        write_input(&paths[1], folder, "support.c", it->source, strlen(it->source));
    for (size_t i = 0; is_written && i < job->objects.count; i++) {
        char name[32];
        qd_image image = job->objects.items[i].image;
        (void)snprintf(name, sizeof name, "part%zu.o", i);
        is_written = write_input(&paths[2 + i], folder, name, image.bytes, image.size);
    }
    return is_written;
}

/* The files come before the libraries, of which the linker takes only what is needed by then. */
static void add_inputs(invocation *job, const char *folder, const qd_file_name *paths) {
    size_t count = job->makes_object ? 0 : 1 + job->objects.count;
    const char **flags = job->words + job->first_flag;
    memmove(flags + count, flags, (job->word_count - job->first_flag) * sizeof *flags);
    for (size_t i = 0; i < count; i++)
        flags[i] = paths[1 + i].text;
    job->word_count += count;
    job->words[job->word_count++] = "-I";
    job->words[job->word_count++] = folder;
}

static bool build_with_support(invocation *job, const char *folder, qd_file_name *temp_file,
                               qd_error *error) {
    size_t count = 2 + job->objects.count;
    if (check_word_count(job->word_count + count + 1, error) != QD_OK)
        return false;
    qd_file_name *paths = calloc(count, sizeof *paths);
    if (!paths)
        return qd_out_of_memory(error) == QD_OK;
    bool is_built = false;
    if (write_inputs(job, folder, paths)) {
        invocation whole = *job;
        add_inputs(&whole, folder, paths);
        is_built = build_in(&whole, folder, temp_file, error);
        job->module = whole.module;
    } else {
        qd_fail(error, QD_IO_FAILED, "cannot write code to %s: %s", folder, strerror(errno));
    }
    for (size_t i = 0; i < count; i++)
        unlink(paths[i].text);
    free(paths);
    return is_built;
}

static const char *temporary_folder(void) {
    const char *given = getenv("TMPDIR");
    return given && *given ? given : "/tmp";
}

static qd_image read_image(const char *path, qd_error *error) {
    struct stat status = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    char *bytes = file >= 0 && fstat(file, &status) == 0 ? malloc((size_t)status.st_size) : NULL;
    if (!bytes || read(file, bytes, (size_t)status.st_size) != status.st_size) {
        qd_fail(error, QD_IO_FAILED, "cannot read %s: %s", path, strerror(errno));
        free(bytes);
        bytes = NULL;
    }
    if (file >= 0)
        close(file);
    return (qd_image){bytes, (size_t)status.st_size};
}

/* The linker makes its output anew, so it gets a folder in which nobody else can come between. */
static qd_module *build_once(invocation *job, qd_error *error) {
    qd_file_name folder, temp_file;
    if (!qd_join_names(&folder, temporary_folder(), "qdevs-XXXXXX") || !mkdtemp(folder.text)) {
        qd_fail(error, QD_IO_FAILED, "cannot make a folder for compiled code in %s: %s",
                temporary_folder(), strerror(errno));
        return NULL;
    }
    if ((job->support ? build_with_support : build_in)(job, folder.text, &temp_file, error)) {
        if (job->image)
            *job->image = read_image(temp_file.text, error);
        unlink(temp_file.text);
    }
    rmdir(folder.text);
    return job->module;
}

/* ---- Code that reads other files ---- */

static uint64_t with_text(uint64_t hash, const char *text) {
    return XXH3_64bits_withSeed(text, strlen(text), hash);
}

/* Sets job->edition. False if the result may depend on more than that covers. */
static bool find_edition(invocation *job) {
    for (size_t i = job->first_flag; i + 1 < job->word_count; i++)
        if (strncmp(job->words[i], "-l", 2) == 0 && !strstr(job->words[i], ".so"))
            return false;
    if (job->support)
        job->edition = with_text(with_text(0, job->support->header), job->support->source);
    for (const object *it = job->objects.items; it < job->objects.items + job->objects.count; it++)
        job->edition = XXH3_64bits_withSeed(it->image.bytes, it->image.size, job->edition);
    return qd_hash_code(&job->edition, job->source, job->file, job->words, job->word_count);
}

static void store_image(qd_image image, const char *folder, const char *entry) {
    qd_file_name temp_file;
    if (!make_temp_file(&temp_file, folder, NULL))
        return;
    if (write_file(temp_file.text, image.bytes, image.size))
        qd_cache_store(folder, temp_file.text, entry);
    else
        unlink(temp_file.text);
}

static qd_image read_entry(const char *entry) {
    qd_image image = qd_cache_holds(entry) ? read_image(entry, NULL) : (qd_image){0};
    return (qd_image){image.bytes, image.bytes ? image.size - QD_CHECKSUM_SIZE : 0};
}

static bool name_note(uint64_t key, qd_file_name *folder, qd_file_name *entry) {
    char name[32];
    (void)snprintf(name, sizeof name, "%016llx.note", (unsigned long long)key);
    return !qd_has_journal() && qd_cache_folder(folder) && qd_join_names(entry, folder->text, name);
}

void qd_keep_note(uint64_t key, qd_image note) {
    qd_file_name folder, entry;
    if (name_note(key, &folder, &entry))
        store_image(note, folder.text, entry.text);
}

qd_image qd_recall_note(uint64_t key) {
    qd_file_name folder, entry;
    return name_note(key, &folder, &entry) ? read_entry(entry.text) : (qd_image){0};
}

static qd_image image_of(invocation *job, const char *const *flags, qd_error *error) {
    qd_image image = {0};
    qd_file_name folder, entry;
    if (prepare(job, flags, error) != QD_OK)
        return image;
    bool has_cache =
        find_edition(job) && qd_cache_folder(&folder) && name_entry(job, folder.text, &entry);
    if (has_cache)
        image = read_entry(entry.text);
    if (image.bytes)
        return image;
    job->image = &image;
    qd_module_free(build_once(job, error));
    job->image = NULL;
    if (has_cache && image.bytes)
        store_image(image, folder.text, entry.text);
    return image;
}

static qd_status add_object(object_list *objects, const char *path, qd_error *error) {
    object added = {0};
    for (size_t i = 0; i < objects->count; i++)
        if (strcmp(objects->items[i].source.text, path) == 0)
            return QD_OK;
    (void)snprintf(added.source.text, sizeof added.source.text, "%s", path);
    return QD_PUSH(objects, added) ? QD_OK : qd_out_of_memory(error);
}

/* What the C library or the support has is not looked for. */
static qd_status add_needs(invocation *job, object user, qd_error *error) {
    *strrchr(user.source.text, '/') = '\0';
    size_t position = 0;
    qd_file_name found;
    for (const char *name;
         (name = qd_next_undefined(user.image.bytes, user.image.size, &position));)
        if (!dlsym(RTLD_DEFAULT, name) && !qd_has_word(job->support->header, name) &&
            qd_find_definition(user.source.text, name, &found))
            QD_TRY(add_object(&job->objects, found.text, error));
    return QD_OK;
}

static qd_status compile_objects(invocation *job, const char *const *flags, qd_error *error) {
    const char *folders[MAX_WORDS + 1] = {0};
    for (size_t count = 0; flags && *flags; flags++)
        if (qd_is_source_flag(*flags))
            QD_TRY(add_object(&job->objects, *flags, error));
        else if (strncmp(*flags, "-I", 2) == 0 && count < MAX_WORDS)
            folders[count++] = *flags;
    for (size_t i = 0; i < job->objects.count; i++) {
        object *it = &job->objects.items[i];
        invocation part = {
            .source = "", .file = it->source.text, .support = job->support, .makes_object = true};
        it->image = image_of(&part, folders, error);
        if (!it->image.bytes)
            return QD_REFUSED;
        QD_TRY(add_needs(job, *it, error));
    }
    return QD_OK;
}

qd_image qd_compile_image(const char *source, const qd_support *support, const char *const *flags,
                          qd_error *error) {
    if (delegate.compile)
        return delegate.compile(delegate.context, (qd_compilation){source, support, flags}, error);
    qd_image image = {0};
    uint64_t key = support ? QD_EXTERNAL_CODE : with_text(0, source);
    if (qd_is_replaying()) {
        image.bytes = qd_replay(key, &image.size, error);
        return image;
    }
    invocation job = {.source = source, .support = support};
    if (!support || compile_objects(&job, flags, error) == QD_OK)
        image = image_of(&job, flags, error);
    for (size_t i = 0; i < job.objects.count; i++)
        free(job.objects.items[i].image.bytes);
    free(job.objects.items);
    if (image.bytes)
        qd_journal_add(key, image.bytes, image.size);
    return image;
}

/* ---- Loading ---- */

qd_module *qd_load_image(const qd_image *image, qd_error *error) {
    qd_file_name name;
    int file = name_anew("self", memfd_create("model", MFD_CLOEXEC), &name);
    bool is_written = file >= 0 && write(file, image->bytes, image->size) == (ssize_t)image->size;
    qd_module *module = is_written ? dlopen(name.text, RTLD_NOW | RTLD_LOCAL) : NULL;
    if (!module)
        qd_fail(error, QD_IO_FAILED, "cannot load the model's code: %s",
                is_written ? dlerror() : strerror(errno));
    if (file >= 0)
        close(file);
    return module;
}

qd_module *qd_compile_private(const char *source, const char *const *flags, qd_error *error) {
    qd_compilation what = {source, NULL, flags};
    qd_image image = delegate.compile ? delegate.compile(delegate.context, what, error)
                                      : qd_compile_for_another(what, error);
    qd_module *module = image.bytes ? qd_load_image(&image, error) : NULL;
    free(image.bytes);
    return module;
}

qd_module *qd_compile_cached(const char *source, const char *const *flags, qd_error *error) {
    if (qd_has_journal())
        return qd_compile_private(source, flags, error);
    invocation job = {.source = source};
    qd_file_name folder, entry, temp_file;
    if (prepare(&job, flags, error) != QD_OK)
        return NULL;
    bool has_cache = qd_cache_folder(&folder) && name_entry(&job, folder.text, &entry);
    qd_module *module =
        has_cache && qd_cache_holds(entry.text) ? dlopen(entry.text, RTLD_NOW) : NULL;
    if (module)
        return module;
    if (delegate.compile)
        return qd_compile_private(source, flags, error);
    if (!has_cache)
        return build_once(&job, error);
    qd_error attempt;
    module = build_in(&job, folder.text, &temp_file, &attempt) ? job.module : NULL;
    if (module)
        qd_cache_store(folder.text, temp_file.text, entry.text);
    else if (attempt.status == QD_INTERRUPTED)
        qd_fail(error, attempt.status, "%s", attempt.message);
    else /* The cache may be full, read-only or on a disk that runs no code. */
        module = build_once(&job, error);
    return module;
}

/* Through the cache where it can, so that the next run finds the code there. */
qd_image qd_compile_for_another(qd_compilation what, qd_error *error) {
    invocation job = {.source = what.source};
    qd_file_name folder, entry;
    if (!what.support && !qd_has_journal() && prepare(&job, what.flags, error) == QD_OK &&
        qd_cache_folder(&folder) && name_entry(&job, folder.text, &entry)) {
        qd_image image = read_entry(entry.text);
        if (image.bytes)
            return image;
        qd_module *module = qd_compile_cached(what.source, what.flags, error);
        qd_module_free(module);
        image = read_entry(entry.text);
        if (image.bytes || !module)
            return image;
    }
    return qd_compile_image(what.source, what.support, what.flags, error);
}

qd_module *qd_module_load(const char *path, const char *const *flags, qd_error *error) {
    qd_file_name file;
    if (!path) {
        qd_fail(error, QD_REFUSED, "no C file was named");
        return NULL;
    }
    /* The compiler would take these for an option or a file of options. */
    bool needs_folder = path[0] == '-' || path[0] == '@';
    if (access(path, R_OK) != 0 || (needs_folder && !qd_join_names(&file, ".", path))) {
        qd_fail(error, QD_REFUSED, "cannot read %s: %s", path, strerror(errno));
        return NULL;
    }
    invocation job = {.source = "", .file = needs_folder ? file.text : path, .is_debuggable = true};
    return prepare(&job, flags, error) == QD_OK ? build_once(&job, error) : NULL;
}

void *qd_module_symbol(qd_module *module, const char *name) {
    return module && name ? dlsym(module, name) : NULL;
}

/* The descriptor that load_for_debuggers() has kept open, or -1. */
static int descriptor_of(qd_module *module) {
    const struct link_map *map = NULL;
    bool has_one = dlinfo(module, RTLD_DI_LINKMAP, &map) == 0 &&
                   fnmatch("/proc/[0-9]*/fd/*", map->l_name, FNM_PATHNAME) == 0;
    return has_one ? (int)strtol(strrchr(map->l_name, '/') + 1, NULL, 10) : -1;
}

void qd_module_free(qd_module *module) {
    if (!module)
        return;
    int file = descriptor_of(module);
    dlclose(module);
    if (file >= 0)
        close(file);
}
