#ifndef QD_BASE_FILE_H
#define QD_BASE_FILE_H

#include "base/error.h"
#include "base/vector.h"

typedef QD_VECTOR(char) qd_bytes;

/* Reads a file or a pipe to its end, or until more than `limit` bytes are in. The caller frees
 * bytes->items, after a failure too. */
qd_status qd_read_file(const char *path, size_t limit, qd_bytes *bytes, qd_error *error);

#endif
