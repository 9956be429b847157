/* What component libraries are full of: parts that a parameter leaves out, kinks, and limiters in
 * loops. */
#include "support/trial.h"

#include <math.h>

static const char *const filter =
    "parameter Real C = 0; Real v(start = 0), i, capacity = if v < 5 then C * exp(v) else 2 * C;"
    "equation i = capacity * der(v); i = 1 - v;";

Test(components, a_derivative_goes_with_its_coefficient_of_zero) {
    findings r = RUN(filter);
    EXPECT_FIRST(r, "v", 1);
    cr_expect_eq(r.structure.states, 0);
    r = RUN("parameter Real L = 0; Real i(start = 0); equation L * der(i) = 1 - i;",
            .set_on_loading = {"L", 2});
    EXPECT_LAST(r, "i", 1 - exp(-0.5));
}

Test(components, a_mass_of_zero_goes_with_its_named_acceleration) {
    findings r = RUN("parameter Real m = 0; Real s(start = 0), v, a; equation "
                     "v = der(s); a = der(v); m * a = 1 - s - v;");
    EXPECT_LAST(r, "s", 1 - exp(-1));
    EXPECT_LAST(r, "a", -exp(-1));
}

Test(components, beside_a_mass_of_zero_it_is_the_other_that_starts_at_rest) {
    findings r = RUN("parameter Real m = 0; Real u, v, a, f; equation "
                     "a = der(u); m * a = 1 - f; f = u - v; der(v) = f;");
    EXPECT_LAST(r, "v", 1);
    r = RUN("parameter Real m = 0; Real v, u, a, f; equation "
            "a = der(u); m * a = 1 - f; f = u - v; der(v) = f;");
    EXPECT_LAST(r, "v", 1);
}

Test(components, a_run_may_set_the_zero_coefficient_of_a_speed_that_is_a_state) {
    findings r = RUN("parameter Real d = 0; Real s, v(start = 1); equation "
                     "der(s) = v; der(v) = -d * v;",
                     .set = {"d", 2});
    EXPECT_LAST(r, "v", exp(-2));
}

Test(components, a_run_cannot_bring_that_derivative_back) {
    EXPECT_REFUSED("shapes the model", filter, .set = {"C", 1});
}

Test(components, a_coefficient_that_is_zero_only_at_times_keeps_its_derivative) {
    findings r = RUN("parameter Real k = 0; Real x(start = 1), gain = if time < 2 then 1 else k;"
                     "equation gain * der(x) = -x;",
                     .set = {"k", 3});
    EXPECT_LAST(r, "x", exp(-1));
}

/* Two inertias on one shaft make a loop. With 3 w' = -w |w| from -1, w = -3 / (3 + t). */
Test(components, a_kink_that_feeds_a_loop_adds_no_sliding_mode) {
    findings r = RUN("Real w(start = -1), inner_torque, load = if w >= 0 then w ^ 2 else -w ^ 2;"
                     "equation der(w) = -inner_torque; 2 * der(w) = inner_torque - load;");
    EXPECT_LAST(r, "w", -0.75);
    cr_expect_eq(r.structure.surfaces, 0);
}

/* The comparator flips where x passes 1/2 or -1/2, so x is a triangle of period 2. */
Test(components, a_comparator_with_positive_feedback_jumps_to_its_other_limit) {
    static const char *const methods[] = {"auto", "qss2", "cvode-bdf", "rodas5p"};
    for (size_t i = 0; i < sizeof methods / sizeof *methods; i++) {
        findings r = RUN("Real x(start = 0), y(start = 1), u(start = 0.5) = y / 2 - x; equation "
                         "y = if 1e9 * u > 1 then 1 elseif 1e9 * u < -1 then -1 else 1e9 * u;"
                         "der(x) = y;",
                         .method = methods[i], .stop = 5.25);
        EXPECT_LAST(r, "x", -0.25);
        EXPECT_LAST(r, "y", -1);
    }
}

/* At rest the mixture at the junction is open, and its guess is no root. Later it is the source's.
 */
Test(components, a_junction_starts_from_rest_whatever_its_guesses) {
    findings r =
        RUN("Real flow_rate = if time < 0.5 then 0 else time - 0.5, h(start = 7), inlet(start = "
            "3), H, H1, H2;"
            "equation H = semiLinear(flow_rate, 4 * flow_rate, inlet); H = semiLinear(flow_rate, "
            "inlet, h);"
            "H1 = semiLinear(flow_rate / 4, h, 5); H2 = semiLinear(0.75 * flow_rate, h, 6); H = H1 "
            "+ H2;");
    EXPECT_LAST(r, "h", 2);
}
