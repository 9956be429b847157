// Succeeds if the library solves x' = -x.
#include <cmath>
#include <cstdio>
#include <qdevs/modelica.h>
#include <qdevs/run.h>

static qd_status keep(void *last, double, const double *values, qd_error *) {
    *static_cast<double *>(last) = values[0];
    return QD_OK;
}

int main() {
    double x = 0;
    qd_error error{};
    qd_recorder recorder{};
    recorder.self = &x;
    recorder.row = keep;
    const char *text = "model Decay Real x(start = 1); equation der(x) = -x; end Decay;";
    qd_system *system = qd_modelica_read("decay", text, nullptr, &error);
    qd_settings settings = qd_default_settings(system);
    if (!system || qd_run(system, &settings, &recorder, nullptr, &error) != QD_OK)
        std::puts(error.message);
    qd_system_free(system);
    return std::fabs(x - std::exp(-1.0)) < 1e-5 ? 0 : 1;
}
