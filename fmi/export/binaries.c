#include "export/binaries.h"

#include "standard.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

/* The build makes the runtime first. It looks for libraries beside itself. */
__asm__(".section .rodata\n"
        ".hidden qd_fmu_runtime, qd_fmu_runtime_end\n"
        ".global qd_fmu_runtime, qd_fmu_runtime_end\n"
        "qd_fmu_runtime: .incbin \"" QD_FMU_RUNTIME "\"\n"
        "qd_fmu_runtime_end:\n"
        ".previous\n");
extern char qd_fmu_runtime[], qd_fmu_runtime_end[];

static bool starts_with(const char *name, const char *start) {
    return strncmp(name, start, strlen(start)) == 0;
}

static bool is_of_c_library(const char *name) {
    static const char *const parts[] = {"libc.",  "libm.",    "libmvec.",   "libdl.",
                                        "librt.", "ld-linux", "libpthread."};
    for (size_t i = 0; i < QD_COUNT(parts); i++)
        if (starts_with(name, parts[i]))
            return true;
    return false;
}

static const char *in_binaries(qd_exporter *self, const char *name, const char *ending) {
    return qd_exporter_text(self, "binaries/%s/%s%s",
                            self->version == 2 ? QD_FMI2_PLATFORM : QD_FMI3_PLATFORM, name, ending);
}

/* The loader has made the table's address absolute on most processors, but not on all. */
static const char *names_in(const struct link_map *map) {
    ElfW(Addr) address = 0;
    for (const ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_STRTAB)
            address = entry->d_un.d_ptr;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): ELF gives addresses as integers */
    return (const char *)(address < map->l_addr ? address + map->l_addr : address);
}

static qd_status add_needs(qd_exporter *self, void *library);

/* The library is loaded already, for the sake of one that needs it. */
static qd_status add_library(qd_exporter *self, const char *name) {
    if (starts_with(name, "libgsl"))
        return qd_fail(self->error, QD_REFUSED,
                       "the model's external code needs GSL, which is under the GPL and so is put "
                       "into no FMU");
    void *library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    struct link_map *map = NULL;
    size_t count = self->entries.count;
    if (!library)
        return qd_fail(self->error, QD_REFUSED, "cannot find the library %s", name);
    if (dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) == 0)
        qd_add_fmu_entry(self, (qd_fmu_entry){in_binaries(self, basename(name), ""),
                                              qd_exporter_text(self, "%s", map->l_name), NULL, 0});
    qd_status status = self->entries.count > count ? add_needs(self, library) : QD_OK;
    dlclose(library);
    return status;
}

static qd_status add_needs(qd_exporter *self, void *library) {
    struct link_map *map = NULL;
    if (dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) != 0)
        return qd_fail(self->error, QD_IO_FAILED, "cannot examine a library: %s", dlerror());
    for (const ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && !is_of_c_library(names_in(map) + entry->d_un.d_val))
            QD_TRY(add_library(self, names_in(map) + entry->d_un.d_val));
    return QD_OK;
}

static qd_status add_needs_of_code(qd_exporter *self, qd_image code) {
    qd_module *module = qd_load_image(&code, self->error);
    qd_status status = module ? add_needs(self, module) : self->error->status;
    qd_module_free(module);
    return status;
}

qd_status qd_add_fmu_binaries(qd_exporter *self) {
    qd_image runtime = {qd_fmu_runtime,
                        (size_t)((uintptr_t)qd_fmu_runtime_end - (uintptr_t)qd_fmu_runtime)};
    qd_add_fmu_entry(self, (qd_fmu_entry){in_binaries(self, self->identifier, ".so"), NULL,
                                          runtime.bytes, runtime.size});
    QD_TRY(add_needs_of_code(self, runtime));
    for (size_t i = 0; i < self->bundle.journal.entries.count; i++) {
        qd_journal_entry entry = self->bundle.journal.entries.items[i];
        if (entry.key == QD_EXTERNAL_CODE)
            QD_TRY(add_needs_of_code(self, (qd_image){entry.bytes, entry.size}));
    }
    return QD_OK;
}
