#include "random_model.h"

#include "base/error.h"
#include "base/vector.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_PARAMETERS = 128
};

typedef struct maker {
    unsigned short structure[3], numbers[3];
    FILE *equations;
    int size, parameter_count;
    double parameters[MOST_PARAMETERS];
    bool is_stiff, has_relay, has_reset, has_clock;
} maker;

static int choose(maker *self, int count) {
    return (int)(count * erand48(self->structure));
}

static int any_state(maker *self) {
    return 1 + choose(self, self->size);
}

static double uniform(maker *self, double low, double high) {
    return low + (high - low) * erand48(self->numbers);
}

/* The index of a new parameter with this value. */
static int keep(maker *self, double value) {
    cr_assert_lt(self->parameter_count, MOST_PARAMETERS);
    self->parameters[self->parameter_count] = value;
    return ++self->parameter_count;
}

static int draw(maker *self, double low, double high) {
    return keep(self, uniform(self, low, high));
}

QD_PRINTF(2, 3) static void say(FILE *file, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    cr_assert_geq(vfprintf(file, format, arguments), 0);
    va_end(arguments);
}

static void add_coupling(maker *self) {
    static const char *const forms[][2] = {
        {"", ""},           {"sin(2 * ", ")"},    {"tanh(3 * ", ")"},       {"atan(", ")"},
        {"exp(-", " ^ 2)"}, {"abs(", ")"},        {"sqrt(0.1 + ", " ^ 2)"}, {"max(0, ", ")"},
        {"", " ^ 2"},       {"cos(time + ", ")"}, {"1 / (0.5 + ", " ^ 2)"}, {"u[1] * ", ""},
    };
    const char *const *form = forms[choose(self, QD_COUNT(forms))];
    int weight = draw(self, -1.5, 1.5);
    say(self->equations, " + p[%d] * %su[%d]%s", weight, form[0], any_state(self), form[1]);
}

static void add_input(maker *self) {
    int weight = draw(self, -2, 2), pace = draw(self, 0.5, 4), kind = choose(self, 6);
    if (kind <= 1)
        say(self->equations, " + p[%d] * sin(p[%d] * time)", weight, pace);
    else if (kind == 2)
        say(self->equations, " + 20 * p[%d] * exp(-(100 * (time - p[%d])) ^ 2)", weight, pace);
    else if (kind == 3)
        say(self->equations, " + (if time > p[%d] then p[%d] else 0)", pace, weight);
    if (self->has_relay && choose(self, 2))
        say(self->equations, " + p[%d] * relay", draw(self, -2, 2));
    if (self->has_clock && choose(self, 2))
        say(self->equations, " + p[%d] * held", draw(self, -1, 1));
}

/* State i is scaled by p[i]. Only states after the first, which may be reset, are stiff. */
static void add_state(maker *self, int i) {
    bool is_fast = self->is_stiff && i > 1 && (i == 2 || choose(self, 3) == 0);
    int speed = keep(self, pow(10, is_fast ? uniform(self, 2, 4) : uniform(self, -0.5, 0.5)));
    int damping = draw(self, is_fast ? 3 : 0.1, is_fast ? 4 : 1);
    say(self->equations, "  u[%d] = x[%d] / p[%d];\n", i, i, i);
    say(self->equations, "  der(x[%d]) = p[%d] * p[%d] * (-p[%d] * u[%d] - u[%d] ^ 3", i, i, speed,
        damping, i, i);
    for (int count = is_fast ? 1 : 1 + choose(self, 2); count > 0; count--)
        add_coupling(self);
    add_input(self);
    say(self->equations, "%s);\n", self->has_reset && i == 1 ? " + 1.5" : "");
}

static void add_events(maker *self) {
    FILE *file = self->equations;
    if (self->has_relay) {
        int state = self->is_stiff ? 1 : any_state(self), edge = draw(self, -0.3, 0.5);
        say(file, "  when u[%d] > p[%d] then relay = 1;\n", state, edge);
        say(file, "  elsewhen u[%d] < p[%d] - 0.2 then relay = 0;\n  end when;\n", state, edge);
    }
    if (self->has_reset) {
        int edge = draw(self, 0.55, 0.8);
        say(file, "  when u[1] > p[%d] then reinit(x[1], p[1] * p[%d]); end when;\n", edge,
            draw(self, -1, 0.2));
    }
    if (self->has_clock) {
        int first = draw(self, 0, 1), period = draw(self, 0.05, 1);
        say(file, "  when sample(p[%d], p[%d]) then held = pre(x[%d]) / p[%d]; end when;\n", first,
            period, self->size, self->size);
    }
}

static void declare(maker *self, FILE *file) {
    say(file, "model random\n  parameter Real p[%d] = {", self->parameter_count);
    for (int i = 0; i < self->parameter_count; i++)
        say(file, "%s%.6g", i > 0 ? ", " : "", self->parameters[i]);
    say(file, "};\n  Real x[%d](nominal = p[1:%d], start = {", self->size, self->size);
    for (int i = 1; i <= self->size; i++)
        say(file, "%sp[%d] * p[%d]", i > 1 ? ", " : "", i, self->size + i);
    say(file, "}), u[%d];\n%s%sequation\n", self->size,
        self->has_relay ? "  discrete Real relay;\n" : "",
        self->has_clock ? "  discrete Real held;\n" : "");
}

/* Neighbouring seeds of erand48 start out alike. */
static void seed_stream(unsigned short *state, unsigned seed, unsigned stream) {
    unsigned long long bits = (2ULL * seed + stream + 1) * 0x9E3779B97F4A7C15ULL;
    bits = (bits ^ (bits >> 31)) * 0xBF58476D1CE4E5B9ULL;
    for (int i = 0; i < 3; i++)
        state[i] = (unsigned short)(bits >> (16 * (i + 1)));
}

random_model make_random_model(unsigned seed) {
    maker self = {0};
    seed_stream(self.structure, seed / SEEDS_A_STRUCTURE, 0);
    seed_stream(self.numbers, seed, 1);
    self.size = 2 + choose(&self, 5);
    self.is_stiff = choose(&self, 3) == 0;
    self.has_relay = choose(&self, 2);
    self.has_reset = choose(&self, 2);
    self.has_clock = choose(&self, 2);
    for (int i = 0; i < self.size; i++)
        keep(&self, pow(10, seed % 2 ? uniform(&self, -8, 8) : 0));
    for (int i = 0; i < self.size; i++)
        draw(&self, -1, 0.5);

    char *equations = NULL;
    size_t length = 0;
    self.equations = open_memstream(&equations, &length);
    for (int i = 1; i <= self.size; i++)
        add_state(&self, i);
    add_events(&self);
    cr_assert_eq(fclose(self.equations), 0);

    random_model model = {.is_stiff = self.is_stiff};
    FILE *file = open_memstream(&model.text, &length);
    declare(&self, file);
    say(file, "%send random;\n", equations);
    cr_assert_eq(fclose(file), 0);
    free(equations);
    return model;
}
