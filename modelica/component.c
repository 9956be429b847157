/* Modelica text as a component of a DEVS model. */
#include <qdevs/hybrid.h>
#include <qdevs/modelica.h>

qd_id qd_add_modelica(qd_model *model, qd_id parent, const char *name, const char *text) {
    qd_error error;
    qd_system *system = qd_modelica_read(name, text, NULL, &error);
    if (!system)
        return qd_model_fail(model, error.status, "%s", error.message);
    return qd_add_system(model, parent, name, system);
}
