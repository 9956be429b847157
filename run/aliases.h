/* Recorded variables that repeat another, with or without its sign. A run samples, keeps and checks
 * only one of each such set. The others are filled in on the way to the caller's recorder. */
#ifndef QD_RUN_ALIASES_H
#define QD_RUN_ALIASES_H

#include "system/system.h"

/* Takes the aliases out of `layout`, and replaces `recorder` by one that puts them back. The
 * selections are of `variables`, by which `bindings` goes. What is new lives in `arena`. */
qd_status qd_set_aliases_aside(const qd_variable *variables, const qd_binding *const *bindings,
                               qd_layout *layout, qd_recorder *recorder, qd_arena *arena,
                               qd_error *error);

#endif
