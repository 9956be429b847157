/* Large systems are kept in the user's cache, so that their models are flattened and analysed only
 * once. That is for a model which follows from one text and its options alone. */
#ifndef QD_MODELICA_SYSTEM_CACHE_H
#define QD_MODELICA_SYSTEM_CACHE_H

#include "analysis/assembly.h"
#include "flatten/origin.h"

/* The key of the system that `flat` is about to become, or 0 if that cannot be kept. */
uint64_t qd_system_key(const qd_text_origin *origin, const qd_flat *flat);

/* Keeps it if it is large enough for that to pay. A failure only costs time later. */
void qd_keep_system(qd_modelica_system *made, uint64_t key, const qd_modelica_options *options);

/* Fills in all but the maker and the programs of an empty system. After false, free that. */
bool qd_recall_system(qd_modelica_system *made, const qd_text_origin *origin);

#endif
