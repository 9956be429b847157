/* Hides the Modelica libraries of whoever runs the tests, from the commands that they start too. */
#include <stdlib.h>

__attribute__((constructor)) static void hide_libraries(void) {
    (void)setenv("MODELICAPATH", "", 1);
    (void)setenv("OPENMODELICALIBRARY", "", 1);
    (void)setenv("XDG_DATA_HOME", "/dev/null", 1);
}
