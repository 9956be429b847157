/* Systems, blocks, parts and coupled models that come and go during a run. */
#include "devs/trace.h"
#include "support/faults.h"
#include "support/rig.h"
#include "support/scratch.h"

#include <qdevs/result.h>
#include <qdevs/writer.h>
#include <stdlib.h>
#include <string.h>

RIGGED_SUITE(spawning);

static const char *const methods[] = {"qss3", "cvode-bdf"};

static const char decay_text[] = "model Decay parameter Real k = 1; output Real x(start = 1);"
                                 "equation der(x) = -k * x; end Decay;";
static const char lag_text[] = "model Lag parameter Real a = 1; input Real u; Real x;"
                               "initial equation x = a * u; equation der(x) = u - x; end Lag;";

static qd_model *contents;

static void open_contents(void) {
    contents = qd_model_create("contents", NULL, 0);
}

static qd_id prototype_of(const char *name, const char *text) {
    open_contents();
    qd_add_modelica(contents, QD_ROOT, "only", text);
    return qd_add_prototype_model(model, QD_ROOT, name, contents);
}

static void use(const char *method) {
    rig_reset();
    settings.method = method;
    settings.rtol = 1e-8;
    settings.stop = 10;
}

static qd_id spawn(qd_id prototype, const char *name, double value) {
    qd_error error;
    qd_id id =
        qd_spawn_with(simulation, prototype, &(qd_assignment){name, value}, name != NULL, &error);
    cr_assert_neq(id.generation, 0, "%s", error.message);
    return id;
}

static void connect(qd_id from, const char *output, qd_id to, const char *input) {
    qd_error error;
    cr_assert_eq(qd_connect(simulation, from, output, to, input, &error), QD_OK, "%s",
                 error.message);
}

Test(spawning, a_system_starts_from_what_reaches_it_at_its_birth) {
    for (size_t m = 0; m < COUNT(methods); m++) {
        use(methods[m]);
        qd_id decay = prototype_of("decay", decay_text), lag = prototype_of("lag", lag_text);
        advance(1);
        qd_id source = spawn(decay, "k", 2);
        advance(1.5);
        qd_id follower = spawn(lag, "a", 3);
        connect(source, "x", follower, "u");
        advance(3);
        double u = exp(-1);
        assert_near(probe(source, "x"), exp(-4), 1e-6);
        assert_near(probe(follower, "x"), 4 * u * exp(-1.5) - u * exp(-3), 1e-6);
        cr_assert_eq(qd_remove(simulation, source, NULL), QD_OK);
        double x = probe(follower, "x");
        advance(4);
        assert_near(probe(follower, "x"), exp(-4) + (x - exp(-4)) * exp(-1), 1e-6);
    }
}

/* A chain of three is born from its far end, with one between that does not last. Each lag starts
 * at a times its input, so the last has 2 * 3 * 5. In the loop the older goes ahead from u = 1. */
Test(spawning, a_newborn_waits_for_newborns_that_lead_to_it) {
    use("qss3");
    qd_id link = prototype_of("link", "model Link parameter Real a = 1; input Real u(start = 1);"
                                      "output Real x; initial equation x = a * u;"
                                      "equation der(x) = 0; end Link;");
    advance(1);
    qd_id last = spawn(link, "a", 5), gone = spawn(link, "a", 11), middle = spawn(link, "a", 3);
    qd_id first = spawn(link, "a", 2), older = spawn(link, "a", 7), younger = spawn(link, "a", 2);
    connect(first, "x", middle, "u");
    connect(middle, "x", last, "u");
    connect(older, "x", younger, "u");
    connect(younger, "x", older, "u");
    cr_assert_eq(qd_remove(simulation, gone, NULL), QD_OK);
    advance(2);
    assert_near(probe(last, "x"), 30, 1e-12);
    assert_near(probe(older, "x"), 7, 1e-12);
    assert_near(probe(younger, "x"), 14, 1e-12);
}

static void send_at_once(void *state, qd_context *context) {
    (void)state;
    qd_hold(context, 0);
}

static void send_job(void *state, qd_context *context, qd_bag bag) {
    (void)state, (void)bag;
    qd_job job = {.born = qd_now(context)};
    QD_SEND(context, 0, job);
}

Test(spawning, a_delayed_port_of_the_only_component_delays_once) {
    open_contents();
    qd_atomic_type type = {.outputs = QD_PORTS(QD_DELAYED_PORT("out", qd_job, 0.75)),
                           .start = send_at_once,
                           .react = send_job};
    qd_add_atomic(contents, QD_ROOT, "only", &type, NULL);
    qd_id prototype = qd_add_prototype_model(model, QD_ROOT, "sender", contents);
    qd_id age = qd_add_statistics(model, QD_ROOT, "age", (qd_statistics){0});
    advance(1);
    connect(spawn(prototype, NULL, 0), "out", age, "in");
    advance(3);
    cr_assert_eq(probe(age, "count"), 1);
    cr_assert_eq(probe(age, "mean"), 0.75);
    cr_assert_eq(qd_check_traced_names(model, "sender#2", NULL), QD_OK);
    cr_assert_eq(qd_check_traced_names(model, "sender.only", NULL), QD_REFUSED);
}

static void send_one(const void *state, qd_context *context) {
    (void)state;
    qd_send(context, 0, &(int){1}, sizeof(int));
}

static void note_sender(void *state, qd_context *context, double elapsed, qd_bag bag) {
    (void)elapsed;
    *(qd_id *)state = qd_sender(context, bag.messages[0]);
}

Test(spawning, a_removed_individual_is_not_taken_for_the_next_one) {
    qd_atomic_type sender = {.outputs = QD_PORTS(QD_DELAYED_PORT("out", int, 1)),
                             .start = send_at_once,
                             .output = send_one};
    qd_atomic_type hearer = {sizeof(qd_id), QD_PORTS(QD_PORT("in", int)), .external = note_sender};
    qd_id prototype = qd_add_prototype(model, QD_ROOT, "bird", &sender, NULL);
    qd_id ear = qd_add_atomic(model, QD_ROOT, "ear", &hearer, NULL);
    advance(1);
    qd_id first = spawn(prototype, NULL, 0);
    connect(first, "out", ear, "in");
    advance(1.5);
    cr_assert_eq(qd_remove(simulation, first, NULL), QD_OK);
    qd_id second = spawn(prototype, NULL, 0);
    connect(second, "out", ear, "in");
    advance(2);
    cr_assert_arr_eq(qd_state(simulation, ear), &prototype, sizeof prototype);
    advance(2.5);
    cr_assert_arr_eq(qd_state(simulation, ear), &second, sizeof second);
    qd_error error;
    cr_assert_eq(qd_remove(simulation, first, &error), QD_REFUSED);
    cr_assert(strstr(error.message, "an individual of bird, which has been removed"), "%s",
              error.message);
}

static void react_with_zero(void *state, qd_context *context, qd_bag bag) {
    (void)state, (void)bag;
    qd_send(context, 0, &(int){0}, sizeof(int));
}

static void note_digits(void *state, qd_context *context, double elapsed, qd_bag bag) {
    (void)context, (void)elapsed;
    for (size_t i = 0; i < bag.count; i++)
        ((char *)state)[i] = (char)('0' + QD_VALUE(int, bag.messages[i]));
}

/* The first to be added is the last to send, since it reacts. */
Test(spawning, what_an_individual_sends_at_once_comes_by_the_numbers_of_its_atomics) {
    const qd_port *ports = QD_PORTS(QD_PORT("out", int));
    qd_atomic_type zero = {.outputs = ports, .start = send_at_once, .react = react_with_zero};
    qd_atomic_type one = {.outputs = ports, .start = send_at_once, .output = send_one};
    qd_atomic_type hearer = {sizeof "01", ports, .external = note_digits};
    open_contents();
    qd_set_ports(contents, NULL, ports);
    qd_couple(contents, qd_add_atomic(contents, QD_ROOT, "zero", &zero, NULL), "out", QD_ROOT,
              "out");
    qd_couple(contents, qd_add_atomic(contents, QD_ROOT, "one", &one, NULL), "out", QD_ROOT, "out");
    qd_id prototype = qd_add_prototype_model(model, QD_ROOT, "duet", contents);
    qd_id ear = qd_add_atomic(model, QD_ROOT, "ear", &hearer, NULL);
    advance(1);
    connect(spawn(prototype, NULL, 0), "out", ear, "out");
    advance(2);
    cr_assert_str_eq(qd_state(simulation, ear), "01");
}

static void spawn_sender(void *state, qd_simulation *run, qd_id me) {
    (void)me;
    qd_connect(run, qd_spawn(run, *(qd_id *)state, NULL, NULL), "out", QD_ROOT, "out", NULL);
}

Test(spawning, a_wrapped_model_is_the_sender_for_its_individuals) {
    const qd_port *ports = QD_PORTS(QD_PORT("out", int));
    qd_atomic_type sender = {.outputs = ports, .start = send_at_once, .output = send_one};
    qd_atomic_type parent = {sizeof(qd_id), .start = send_at_once, .restructure = spawn_sender};
    qd_atomic_type hearer = {sizeof(qd_id), ports, .external = note_sender};
    open_contents();
    qd_set_ports(contents, NULL, ports);
    qd_id prototype = qd_add_prototype(contents, QD_ROOT, "bird", &sender, NULL);
    qd_add_atomic(contents, QD_ROOT, "parent", &parent, &prototype);
    cr_assert_eq(qd_model_seal(contents, NULL), QD_OK);
    qd_id nest = qd_add_model(model, QD_ROOT, "nest", contents);
    qd_id ear = feed(nest, qd_add_atomic(model, QD_ROOT, "ear", &hearer, NULL), "out");
    advance(1);
    cr_assert_arr_eq(qd_state(simulation, ear), &nest, sizeof nest);
    rig_reset();
    qd_model_free(contents);
}

Test(spawning, time_clocks_and_delays_go_by_the_run) {
    for (size_t m = 0; m < COUNT(methods); m++) {
        use(methods[m]);
        qd_id prototype = prototype_of(
            "late",
            "model Late Real x, past = delay(x, 1), area(start = 0); Integer ticks(start = 0);"
            "initial equation x = time; equation der(x) = 1; der(area) = past;"
            "when sample(0, 1) then ticks = pre(ticks) + 1; end when; end Late;");
        advance(2.5);
        qd_id late = spawn(prototype, NULL, 0);
        advance(5.5);
        assert_near(probe(late, "x"), 5.5, 1e-7);
        assert_near(probe(late, "area"), 2.5 + 2 * 3.5, 1e-5);
        cr_assert_eq(probe(late, "ticks"), 3);
    }
}

Test(spawning, blocks_and_parts_of_the_library_start_at_their_birth) {
    use("auto");
    open_contents();
    qd_id clock =
        qd_add_generator(contents, QD_ROOT, "clock", (qd_generator){.interval = qd_fixed(1)});
    qd_id counter = qd_add_counter(contents, QD_ROOT, "counter", 100);
    qd_id pulse =
        qd_add_pulse(contents, QD_ROOT, "pulse", (qd_pulse){.period = 2, .width = 1, .high = 1});
    qd_id area = qd_add_integrator(contents, QD_ROOT, "area", (qd_integration){0});
    qd_id mean = qd_add_statistics(contents, QD_ROOT, "mean", (qd_statistics){.over_time = true});
    qd_id table =
        qd_add_timetable(contents, QD_ROOT, "table", (qd_arrival[]){{.time = 1}, {.time = 22}}, 2);
    qd_couple(contents, clock, "out", counter, "in");
    qd_couple(contents, table, "out", counter, "in");
    qd_couple(contents, pulse, "out", area, "in");
    qd_couple(contents, pulse, "out", mean, "in");
    qd_id prototype = qd_add_prototype_model(model, QD_ROOT, "rig", contents);
    advance(20.5); /* past the stop time, which binds no block */
    qd_id rig = spawn(prototype, NULL, 0);
    advance(24.5);
    cr_assert_eq(probe(rig, "counter.count"), 5);
    assert_near(probe(rig, "area.out"), 2, 1e-9);
    assert_near(probe(rig, "mean.mean"), 0.5, 1e-12);
}

Test(spawning, a_coupled_model_takes_jobs_at_a_port_that_reacts) {
    open_contents();
    const qd_port *in = QD_PORTS(QD_PORT("in", qd_job)), *out = QD_PORTS(QD_PORT("out", qd_job));
    qd_id desk = qd_add_coupled(contents, QD_ROOT, "desk", in, out);
    qd_id router = qd_add_router(contents, desk, "router", (qd_router){1, QD_AT_RANDOM, NULL});
    qd_id walk = qd_add_delay(contents, desk, "walk", qd_fixed(0.25));
    qd_couple(contents, desk, "in", router, "in");
    qd_couple(contents, router, "out[0]", walk, "in");
    qd_couple(contents, walk, "out", desk, "out");
    qd_id prototype = qd_add_prototype_model(model, QD_ROOT, "desk", contents);
    qd_id source = every("source", qd_fixed(1));
    qd_id stay = qd_add_statistics(model, QD_ROOT, "stay", (qd_statistics){0});
    advance(1.5);
    qd_id opened = spawn(prototype, NULL, 0);
    connect(source, "out", opened, "in");
    connect(opened, "out", stay, "in");
    advance(4.1);
    cr_assert_eq(qd_remove(simulation, opened, NULL), QD_OK);
    advance(8);
    cr_assert_eq(probe(stay, "count"), 2);
    cr_assert_eq(probe(stay, "mean"), 0.25);
}

Test(spawning, the_rest_of_a_joined_system_goes_on_without_one_that_is_removed) {
    for (size_t m = 0; m < COUNT(methods); m++) {
        use(methods[m]);
        qd_id group =
            qd_add_coupled(model, QD_ROOT, "group", NULL, QD_PORTS(QD_PORT("x", qd_trajectory)));
        qd_id source = qd_add_modelica(model, group, "source", decay_text);
        qd_id lag = qd_add_modelica(model, QD_ROOT, "lag", lag_text);
        qd_couple(model, source, "x", group, "x");
        qd_couple(model, group, "x", lag, "u");
        advance(1);
        cr_assert_eq(qd_remove(simulation, group, NULL), QD_OK);
        advance(2);
        cr_assert_null(qd_state(simulation, source));
        assert_near(probe(lag, "x"), exp(-1) + exp(-2), 1e-6);
    }
}

Test(spawning, each_individual_has_its_own_random_numbers) {
    open_contents();
    qd_id source =
        qd_add_generator(contents, QD_ROOT, "source",
                         (qd_generator){.interval = qd_fixed(1), .value = qd_uniform(0, 1)});
    qd_couple(contents, source, "out", qd_add_sampler(contents, QD_ROOT, "last", 1), "in");
    qd_id prototype = qd_add_prototype_model(model, QD_ROOT, "dice", contents);
    double drawn[2];
    for (int k = 0; k < 2; k++) { /* the second takes the number of the first */
        advance(3 * k);
        qd_id dice = spawn(prototype, NULL, 0);
        cr_assert_eq(qd_individual(simulation, dice), (uint64_t)k + 1);
        advance(3 * k + 1.5);
        drawn[k] = probe(dice, "last.out");
        qd_remove(simulation, dice, NULL);
    }
    cr_assert(drawn[0] > 0 && drawn[1] > 0 && drawn[0] != drawn[1]);
}

Test(spawning, a_faulty_spawn_is_named) {
    qd_id prototype = prototype_of("decay", decay_text);
    advance(0.5);
    qd_error error;
    qd_spawn_with(simulation, prototype, &(qd_assignment){"q", 1}, 1, &error);
    cr_assert_str_eq(error.message, "cannot spawn decay: it has no variable 'q' to set");
    qd_spawn(simulation, prototype, &(int){0}, &error);
    cr_assert_not_null(strstr(error.message, "takes no state"));
    qd_spawn_with(simulation, prototype, &(qd_assignment){"x", NAN}, 1, &error);
    cr_assert_not_null(strstr(error.message, "decay#1: "), "%s", error.message);

    use("qss3");
    prototype = prototype_of("tank", "model Tank Real x(start = 1); equation der(x) = -1;"
                                     "assert(x > 0, \"empty\"); end Tank;");
    advance(0.5);
    spawn(prototype, "x", 3);
    spawn(prototype, NULL, 0);
    assert_stops(2, "tank#2", "empty");
}

/* ---- Recorded runs ---- */

/* At each whole time from 1 on it spawns a saw and a tag, and removes the last but one of each and,
 * once, a system of the model. */
typedef struct juggler {
    qd_id prototypes[2], living[2][2], doomed;
    int turns;
} juggler;

static void wait_a_turn(void *state, qd_context *context) {
    (void)state;
    qd_hold(context, 1);
}

static void juggle(void *state, qd_simulation *run, qd_id me) {
    (void)me;
    juggler *self = state;
    qd_id *places = self->living[self->turns++ % 2];
    for (int k = 0; k < 2 && self->turns > 2; k++)
        qd_remove(run, places[k], NULL);
    places[0] =
        qd_spawn_with(run, self->prototypes[0], &(qd_assignment){"rate", self->turns}, 1, NULL);
    places[1] = qd_spawn(run, self->prototypes[1], &self->turns, NULL);
    if (self->turns == 2)
        qd_remove(run, self->doomed, NULL);
}

static double read_tag(const void *state, double now) {
    (void)now;
    return *(const int *)state;
}

static void build_juggler(void) {
    qd_atomic_type tag = {
        sizeof(int), .probes = (qd_atomic_probe[]){{"turn", read_tag, .type = QD_INTEGER}, {0}}};
    juggler first = {{prototype_of("saw", "model Saw parameter Real rate = 1; Real x(start = 0);"
                                          "equation der(x) = rate * (2 - x);"
                                          "when x > 1 then reinit(x, 0); end when; end Saw;"),
                      qd_add_prototype(model, QD_ROOT, "tag", &tag, NULL)},
                     .doomed = qd_add_modelica(model, QD_ROOT, "decay", decay_text)};
    qd_atomic_type type = {sizeof first, .start = wait_a_turn, .internal = wait_a_turn,
                           .restructure = juggle};
    qd_add_atomic(model, QD_ROOT, "juggler", &type, &first);
    settings.interval = 0.25;
    settings.stop = 4.6;
    qd_model_seal(model, NULL);
}

typedef struct tally {
    size_t counts[2][QD_AT_REMOVAL + 1];
    double time, last_row;
} tally;

static qd_status take_row(void *self, double time, const double *values, qd_error *error) {
    (void)error;
    ((tally *)self)->last_row = time;
    assert_near(values[0], exp(-fmin(time, 2)), 1e-5);
    return QD_OK;
}

static qd_status take_jump(void *self, const qd_jump *jump, qd_error *error) {
    (void)self, (void)jump, (void)error;
    return QD_OK;
}

/* The n-th saw is born at n, and climbs to 1 in log(2) / n. */
static qd_status take_sample(void *self, const qd_sample *sample, qd_error *error) {
    (void)error;
    tally *seen = self;
    double n = (double)sample->individual, age = sample->time - n;
    cr_assert(sample->time >= seen->time && age >= 0 && age <= 2 && sample->count == 1);
    cr_assert(sample->kind != QD_AT_ROW || sample->time == seen->last_row);
    seen->time = sample->time;
    seen->counts[sample->prototype][sample->kind]++;
    double expected = sample->prototype == 1           ? n
                      : sample->kind == QD_BEFORE_JUMP ? 1
                      : sample->kind == QD_AFTER_JUMP  ? 0
                                                       : 2 - 2 * exp(-fmod(n * age, log(2)));
    assert_near(sample->values[0], expected, 1e-3);
    return QD_OK;
}

static qd_recorder tally_into(tally *seen) {
    return (qd_recorder){seen, .row = take_row, .jump = take_jump, .sample = take_sample};
}

/* By 4.6, the saws have lived for 2, 2, 1.6 and 0.6. */
static void assert_all_seen(const tally *seen) {
    const size_t jumps = 2 + 5 + 6 + 3, rows = 8 + 8 + 8 + 4;
    const size_t expected[2][QD_AT_REMOVAL + 1] = {{rows, 4, jumps, jumps, 2}, {rows, 4, 0, 0, 2}};
    cr_assert_arr_eq(seen->counts, expected, sizeof expected);
}

Test(spawning, individuals_are_recorded_and_checked_while_they_live) {
    build_juggler();
    tally seen = {0};
    qd_recorder recorder = tally_into(&seen);
    qd_summary summary;
    qd_error error;
    cr_assert_eq(qd_run_model(model, &settings, &recorder, &summary, &error), QD_OK, "%s",
                 error.message);
    assert_all_seen(&seen);
    cr_assert_eq(summary.events, 16);
    cr_assert(summary.accuracy.estimate < 1e-3 && !summary.warning[0]);
}

static void run_into_file(const char *resume) {
    qd_error error;
    qd_writer *writer =
        qd_writer_new("run.h5", &(qd_writer_options){.checkpoint = "run.ckpt"}, &error);
    settings.resume = resume;
    cr_assert_eq(qd_run_model(model, &settings, qd_writer_recorder(writer), NULL, &error), QD_OK,
                 "%s", error.message);
    cr_assert_eq(qd_writer_continues(writer), resume != NULL);
    qd_writer_free(writer);
}

Test(spawning, individuals_survive_a_checkpoint_and_come_back_from_the_file) {
    enter_scratch();
    const char *const chosen[] = {"qss3", "cvode-bdf", "auto"};
    for (size_t m = 0; m < COUNT(chosen); m++) {
        use(chosen[m]);
        build_juggler();
        settings.stop = 3.4;
        run_into_file(NULL);
        settings.stop = 4.6;
        run_into_file("run.ckpt");

        qd_error error;
        tally seen = {0};
        qd_recorder recorder = tally_into(&seen);
        qd_result *result = qd_result_open("run.h5", &error);
        cr_assert_not_null(result, "%s", error.message);
        cr_assert_eq(qd_result_replay(result, NULL, &recorder, &error), QD_OK, "%s", error.message);
        assert_all_seen(&seen);
        cr_assert_eq(qd_result_read(result, "saw.x", &(double){0}, &error), QD_REFUSED);
        qd_result_close(result);
    }
    leave_scratch();
}

static void spawn_once(void *state, qd_simulation *run, qd_id me) {
    qd_spawn(run, *(const qd_id *)state, NULL, NULL);
    qd_remove(run, me, NULL);
}

Test(spawning, the_check_warns_of_an_individual_that_is_chaotic) {
    qd_id lorenz =
        prototype_of("lorenz", "model Lorenz Real x(start = 1), y(start = 1), z(start = 1);"
                               "equation der(x) = 10 * (y - x); der(y) = x * (28 - z) - y;"
                               "der(z) = x * y - 8 / 3 * z; end Lorenz;");
    qd_atomic_type type = {sizeof lorenz, .start = wait_a_turn, .restructure = spawn_once};
    qd_add_atomic(model, QD_ROOT, "parent", &type, &lorenz);
    qd_model_seal(model, NULL);
    settings.stop = 70;
    qd_summary summary;
    cr_assert_eq(qd_run_model(model, &settings, NULL, &summary, NULL), QD_OK);
    cr_assert_not_null(strstr(summary.warning, "lorenz."), "%s", summary.warning);
    cr_assert(summary.accuracy.holds_until > 10 && summary.accuracy.holds_until < 60);
}

static qd_status ignore_sample(void *self, const qd_sample *sample, qd_error *error) {
    (void)self, (void)sample, (void)error;
    return QD_OK;
}

Test(spawning, each_failed_allocation_in_a_recorded_run_is_reported) {
    use("qss3");
    build_juggler();
    settings.rtol = 1e-3;
    settings.stop = 3.2;
    qd_recorder recorder = {.jump = take_jump, .sample = ignore_sample};
    cr_assert_eq(qd_run_model(model, &settings, &recorder, NULL, NULL), QD_OK); /* compiles */
    bool has_struck = true;
    for (long successes = 0; has_struck; successes++) {
        plant_fault(ALLOCATION, successes);
        qd_status status = qd_run_model(model, &settings, &recorder, NULL, NULL);
        has_struck = fault_struck();
        cr_assert_eq(status, has_struck ? QD_NO_MEMORY : QD_OK, "after %ld", successes);
    }
}
