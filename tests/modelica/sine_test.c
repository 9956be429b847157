#include "native/sine.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

Test(sine, agrees_with_the_c_library_at_any_size) {
    unsigned short seed[3] = {1, 6, 1};
    for (int i = 0; i < 200000; i++) {
        double x = (erand48(seed) - 0.5) * pow(10, 24 * erand48(seed) - 12);
        double sine = qd_shifted_sine(x, 0), cosine = qd_shifted_sine(x, 0.5);
        if (!(fabs(sine - sin(x)) <= 4e-16 * fmin(fabs(x), 1) && fabs(cosine - cos(x)) <= 4e-16))
            cr_assert_fail("at %a: %a and %a", x, sine, cosine);
    }
    cr_assert_eq(qd_shifted_sine(0, 0), 0);
}
