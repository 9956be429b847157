#include "base/elf_stack.h"

#include <fcntl.h>
#include <link.h>
#include <unistd.h>

enum {
    MAX_HEADERS = 32
};

/* The table of program headers has no room to grow, so a longer copy goes to the end. */
static bool add_header(int file) {
    ElfW(Ehdr) head;
    ElfW(Phdr) table[MAX_HEADERS];
    if (pread(file, &head, sizeof head, 0) != sizeof head || head.e_phnum >= MAX_HEADERS)
        return false;
    size_t size = head.e_phnum * sizeof *table;
    if (pread(file, table, size, (off_t)head.e_phoff) != (ssize_t)size)
        return false;
    for (size_t i = 0; i < head.e_phnum; i++)
        if (table[i].p_type == PT_GNU_STACK)
            return true;
    table[head.e_phnum++] = (ElfW(Phdr)){.p_type = PT_GNU_STACK, .p_flags = PF_R | PF_W};
    size += sizeof *table;
    off_t aligned_end = (lseek(file, 0, SEEK_END) + 7) / 8 * 8;
    head.e_phoff = (ElfW(Off))aligned_end;
    return pwrite(file, table, size, aligned_end) == (ssize_t)size &&
           pwrite(file, &head, sizeof head, 0) == sizeof head;
}

bool qd_forbid_executable_stack(const char *path) {
    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return false;
    bool is_added = add_header(file);
    return close(file) == 0 && is_added;
}
