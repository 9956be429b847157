#ifndef QD_RUN_LOADER_H
#define QD_RUN_LOADER_H

#include <qdevs/load.h>

/* For qd_settings.edition: it changes with the text of a model in C. */
uint64_t qd_loader_edition(const qd_loader *loader);

#endif
