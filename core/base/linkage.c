#include "base/linkage.h"

#include "base/file.h"

#include <ctype.h>
#include <dirent.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_SOURCE = 64 << 20
};

static bool is_in_word(char letter) {
    return isalnum((unsigned char)letter) || letter == '_';
}

static const char *after_blanks(const char *text) {
    for (;;) {
        text += strspn(text, " \t\r\n");
        const char *end = strncmp(text, "/*", 2) == 0 ? strstr(text, "*/") : NULL;
        if (!end && strncmp(text, "//", 2) != 0)
            return text;
        text = end ? end + 2 : strchrnul(text, '\n');
    }
}

/* Whether a body follows the parameters that start here. An #else may give another head first. */
static bool has_body(const char *text) {
    for (int depth = 0; *text; text++) {
        depth += (*text == '(') - (*text == ')');
        if (depth == 0) {
            text = after_blanks(text + 1);
            return text[*text == '#' ? strcspn(text, "{;") : 0] == '{';
        }
    }
    return false;
}

static bool is_definition(const char *line, const char *rest) {
    size_t length = (size_t)(rest - line);
    if (memmem(line, length, "static ", 7))
        return false;
    rest = after_blanks(rest);
    if (*rest == '(')
        return has_body(rest);
    return *rest && strchr("=[;", *rest) && is_in_word(*line) &&
           !memmem(line, length, "extern ", 7);
}

static const char *next_word(const char *text, const char *from, const char *name) {
    size_t length = strlen(name);
    for (const char *at = from; (at = strstr(at, name)); at += length)
        if ((at == text || !is_in_word(at[-1])) && !is_in_word(at[length]))
            return at;
    return NULL;
}

bool qd_has_word(const char *text, const char *name) {
    return next_word(text, text, name);
}

static bool defines(const char *text, const char *name) {
    for (const char *at = text; (at = next_word(text, at, name)); at++) {
        const char *line = at;
        while (line > text && line[-1] != '\n')
            line--;
        if (is_definition(line, at + strlen(name)))
            return true;
    }
    return false;
}

static bool file_defines(const char *path, const char *name) {
    qd_bytes text = {0};
    bool does = qd_read_file(path, LONGEST_SOURCE, &text, NULL) == QD_OK && QD_PUSH(&text, '\0') &&
                defines(text.items, name);
    free(text.items);
    return does;
}

static int is_c(const struct dirent *entry) {
    const char *extension = strrchr(entry->d_name, '.');
    return extension && entry->d_name[0] != '.' && strcmp(extension, ".c") == 0;
}

bool qd_find_definition(const char *folder, const char *name, qd_file_name *file) {
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_c, alphasort);
    bool found = false;
    for (int i = 0; i < count; i++) {
        found = found ||
                (qd_join_names(file, folder, entries[i]->d_name) && file_defines(file->text, name));
        free(entries[i]);
    }
    free(entries);
    return found;
}

/* Copies item `index` of the table at `offset`, if the object holds all of it. */
static bool take(const char *object, size_t size, size_t offset, size_t index, void *item,
                 size_t item_size) {
    if (offset > size || index >= (size - offset) / item_size)
        return false;
    memcpy(item, object + offset + index * item_size, item_size);
    return true;
}

static bool find_symbols(const char *object, size_t size, Elf64_Shdr *symbols, Elf64_Shdr *names) {
    Elf64_Ehdr head;
    if (!take(object, size, 0, 0, &head, sizeof head) || memcmp(object, ELFMAG, SELFMAG) != 0)
        return false;
    for (size_t i = 0; i < head.e_shnum; i++)
        if (take(object, size, head.e_shoff, i, symbols, sizeof *symbols) &&
            symbols->sh_type == SHT_SYMTAB)
            return take(object, size, head.e_shoff, symbols->sh_link, names, sizeof *names);
    return false;
}

const char *qd_next_undefined(const char *object, size_t size, size_t *position) {
    Elf64_Shdr symbols, names;
    Elf64_Sym symbol;
    if (!find_symbols(object, size, &symbols, &names))
        return NULL;
    while (*position < symbols.sh_size / sizeof symbol &&
           take(object, size, symbols.sh_offset, (*position)++, &symbol, sizeof symbol)) {
        size_t name = names.sh_offset + symbol.st_name;
        if (symbol.st_shndx == SHN_UNDEF && symbol.st_name && name < size &&
            memchr(object + name, '\0', size - name))
            return object + name;
    }
    return NULL;
}
