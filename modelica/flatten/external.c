#include "flatten/flattener.h"

void qd_call_external(qd_flattener *f, qd_scope *scope) {
    qd_unsupported(f, scope->definition->external->place, "an external function");
}
