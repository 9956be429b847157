/* Archives of the FMU in toy/toy.c, in the working folder. */
#ifndef QD_TESTS_FMI_TOY_H
#define QD_TESTS_FMI_TOY_H

#include <qdevs/modelica.h>

/* In the description, the first `old` gives way to `new`. All zeros is no change. */
typedef struct edit {
    const char *old, *new;
} edit;

void write_toy(const char *path, int version, edit change);

/* Adds a file to an archive, or replaces one. Without a text, it removes it. */
void put_in_archive(const char *path, const char *name, const char *text);

/* Of a new toy.fmu. Fails the test if that is refused. `interface` may be NULL. */
qd_system *load_toy(int version, const char *interface, edit change);

/* Fails the test unless loading is refused with these words in its message. */
void expect_refusal(const char *path, const qd_modelica_options *options, const char *words);

#endif
