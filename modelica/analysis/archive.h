/* An assembled system as bytes. */
#ifndef QD_MODELICA_ANALYSIS_ARCHIVE_H
#define QD_MODELICA_ANALYSIS_ARCHIVE_H

#include "analysis/assembly.h"

/* Saves what qd_assemble() has made, or restores it onto a system that is all zeros but for its
 * maker and its arena. It fails for a system that calls compiled or external functions. */
void qd_archive_assembled(qd_modelica_system *made, qd_archive *archive);

#endif
