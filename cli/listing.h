/* What `qdevs check` says of a package. */
#ifndef QD_CLI_LISTING_H
#define QD_CLI_LISTING_H

#include "options.h"

/* Prints the models of the package that is given. False, with nothing printed, unless it is one
 * with several. If a fault cuts their list short, that replaces `error`. */
bool list_models(const options *given, qd_error *error);

#endif
