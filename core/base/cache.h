/* The user's private folder of compiled code and large systems, $XDG_CACHE_HOME/qdevs. Many
 * processes may share it without locks: an entry appears whole, by renaming, and ends with a
 * checksum. */
#ifndef QD_BASE_CACHE_H
#define QD_BASE_CACHE_H

#include <limits.h>
#include <stdbool.h>

typedef struct qd_file_name {
    char text[PATH_MAX];
} qd_file_name;

/* False if the name would be too long. */
bool qd_join_names(qd_file_name *name, const char *folder, const char *file);

enum {
    QD_CHECKSUM_SIZE = 8
};

/* Makes the folder if need be. False if there is none that only this user can write to. */
bool qd_cache_folder(qd_file_name *folder);

/* Whether `entry` is there and undamaged. If so, it counts as used just now. */
bool qd_cache_holds(const char *entry);

/* Moves the file `temp_file` to `entry`, both in `folder`, and drops the entries least recently
 * used if there are too many. A failure only costs a later compilation, so none is reported. */
void qd_cache_store(const char *folder, const char *temp_file, const char *entry);

#endif
