#include "random_models.h"

#include "devs/simulation.h"
#include "devs/thread_pool.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Without Criterion, since the test of threads shares this file. */
static void require(bool holds, const qd_error *error) {
    if (!holds) {
        (void)fprintf(stderr, "%s\n", error->message);
        abort();
    }
}

static int draw(uint64_t *seed, int bound) {
    *seed = qd_hash_mix(qd_hash_mix(*seed, 1), 2);
    return (int)(*seed % (uint64_t)bound);
}

static void add_wires(blueprint *plan, uint64_t *seed, int number, const int *ends, int count) {
    node *self = &plan->nodes[number];
    for (int tries = 2 + draw(seed, MOST_WIRES - 2); tries > 0; tries--) {
        wire added = {ends[draw(seed, count)], draw(seed, PORTS), ends[draw(seed, count)],
                      draw(seed, PORTS)};
        if (added.from != added.to || !(plan->is_classic || plan->nodes[added.from].is_coupled))
            self->wires[self->wire_count++] = added;
    }
}

static int grow(blueprint *plan, uint64_t *seed, int parent, int depth) {
    int number = plan->count++, ends[6] = {number}, count = 1;
    node *self = &plan->nodes[number];
    *self = (node){.parent = parent,
                   .is_coupled = depth == 0 || (depth < 4 && draw(seed, 5) < 2),
                   .has_confluent = draw(seed, 2)};
    for (int children = self->is_coupled ? 1 + draw(seed, 5) : 0;
         children > 0 && plan->count < MOST_NODES; children--)
        ends[count++] = grow(plan, seed, number, depth + 1);
    self->end = plan->count;
    if (self->is_coupled)
        add_wires(plan, seed, number, ends, count);
    return number;
}

blueprint random_blueprint(uint64_t seed, bool is_classic) {
    blueprint plan = {.is_classic = is_classic};
    grow(&plan, &seed, -1, 0);
    double time = 0;
    for (int i = 0; i < INJECTIONS; i++) {
        time += 0.25 * draw(&seed, 8);
        plan.injections[i] = (injection){time, draw(&seed, PORTS), seed};
    }
    return plan;
}

/* ---- The atomics ---- */

static void absorb(actor *self, double number) {
    uint64_t bits = 0;
    memcpy(&bits, &number, sizeof bits);
    self->hash = qd_hash_mix(self->hash, bits);
}

/* Multiples of a quarter, so that events often coincide and sums are exact. */
static void choose_wait(actor *self) {
    static const double waits[] = {0, 0, 0.25, 0.5, 0.5, 1, 1.75, INFINITY};
    self->wait = waits[self->hash % 8];
    if (++self->haste > 3 && self->wait == 0)
        self->wait = 0.25;
}

actor first_state(int number) {
    actor self = {.hash = qd_hash_mix(7, (uint64_t)number)};
    choose_wait(&self);
    return self;
}

int act_output(const actor *self, letter *sent) {
    int count = (int)(self->hash >> 8 & 0xff) % (MOST_SENT + 1);
    for (int i = 0; i < count; i++)
        sent[i] = (letter){self->hash + (uint64_t)i, (int)(self->hash >> (20 + i)) & 1};
    return count;
}

void act_internal(actor *self) {
    self->haste = self->wait > 0 ? 0 : self->haste;
    absorb(self, -1);
    choose_wait(self);
}

void act_external(actor *self, double elapsed, const letter *bag, size_t count) {
    self->haste = elapsed > 0 ? 0 : self->haste;
    absorb(self, elapsed);
    for (size_t i = 0; i < count; i++)
        self->hash = qd_hash_mix(self->hash, bag[i].value + (uint64_t)bag[i].port);
    if (self->hash >> 40 & 1)
        self->wait -= elapsed;
    else
        choose_wait(self);
}

void act_confluent(actor *self, const letter *bag, size_t count) {
    act_external(self, self->wait, bag, count);
    act_internal(self);
}

size_t select_among(int coupled, size_t count) {
    return (size_t)coupled % count;
}

void note_output(story *told, double time, letter output) {
    told->outputs = qd_hash_mix(told->outputs, output.value + (uint64_t)output.port);
    told->outputs = qd_hash_mix(told->outputs, (uint64_t)(4 * time));
}

/* ---- The same through the kernel's interface ---- */

typedef struct player {
    actor actor;
    uint64_t *last_hash;
} player;

static letter *letters_in(qd_bag bag) {
    letter *letters = calloc(bag.count, sizeof *letters);
    for (size_t i = 0; i < bag.count; i++)
        letters[i] = (letter){QD_VALUE(uint64_t, bag.messages[i]), (int)bag.messages[i].port};
    return letters;
}

static void send_letters(const void *state, qd_context *context) {
    letter sent[MOST_SENT];
    for (int i = 0, count = act_output(state, sent); i < count; i++)
        QD_SEND(context, (uint32_t)sent[i].port, sent[i].value);
}

static void internal(void *state, qd_context *context) {
    actor *self = state;
    self->hash ^= self->draws ? qd_random_bits(context) : 0;
    act_internal(self);
}

static void external(void *state, qd_context *context, double elapsed, qd_bag bag) {
    (void)context;
    letter *letters = letters_in(bag);
    act_external(state, elapsed, letters, bag.count);
    free(letters);
}

static void confluent(void *state, qd_context *context, qd_bag bag) {
    (void)context;
    letter *letters = letters_in(bag);
    act_confluent(state, letters, bag.count);
    free(letters);
}

static double time_advance(const void *state) {
    return ((const actor *)state)->wait;
}

static void leave_hash(void *state) {
    *((player *)state)->last_hash = ((player *)state)->actor.hash;
}

static void archive_actor(void *state, qd_archive *archive) {
    qd_archive_bytes(archive, state, sizeof(actor));
}

static size_t select_child(void *coupled, const qd_id *children, size_t count) {
    (void)children;
    return select_among(*(const int *)coupled, count);
}

static const qd_port inputs[] = {QD_PORT_ARRAY("in", uint64_t, PORTS), {0}};
static const qd_port outputs[] = {QD_PORT_ARRAY("out", uint64_t, PORTS), {0}};
static const char *const input_names[] = {"in[0]", "in[1]"};
static const char *const output_names[] = {"out[0]", "out[1]"};

typedef struct site {
    building *built;
    const blueprint *plan;
    uint64_t wrapped;
} site;

static qd_id add_player(const site *at, qd_model *model, qd_id parent, int number) {
    qd_atomic_type type = {.state_size = sizeof(player),
                           .inputs = inputs,
                           .outputs = outputs,
                           .output = send_letters,
                           .internal = internal,
                           .external = external,
                           .confluent = at->plan->nodes[number].has_confluent ? confluent : NULL,
                           .time_advance = time_advance,
                           .destroy = leave_hash,
                           .archive = archive_actor,
                           .self_contained = number % 5 != 0};
    player state = {first_state(number), &at->built->last_hashes[number]};
    state.actor.draws = at->plan->draws;
    return qd_add_atomic(model, parent, "player", &type, &state);
}

static qd_model *make_model(const site *at, int number);

static void fill(const site *at, qd_model *model, qd_id coupled, int number) {
    const node *nodes = at->plan->nodes;
    qd_id ids[MOST_NODES] = {0};
    ids[number] = coupled;
    for (int child = number + 1; child < nodes[number].end; child = nodes[child].end) {
        if (!nodes[child].is_coupled) {
            ids[child] = add_player(at, model, coupled, child);
        } else if (at->wrapped >> child & 1) {
            ids[child] = qd_add_model(model, coupled, "coupled", make_model(at, child));
        } else {
            ids[child] = qd_add_coupled(model, coupled, "coupled", inputs, outputs);
            fill(at, model, ids[child], child);
        }
    }
    for (const wire *w = nodes[number].wires; w < nodes[number].wires + nodes[number].wire_count;
         w++)
        qd_couple(model, ids[w->from],
                  (w->from == number ? input_names : output_names)[w->from_port], ids[w->to],
                  (w->to == number ? output_names : input_names)[w->to_port]);
    at->built->numbers[number] = number;
    if (at->plan->is_classic)
        qd_set_select(model, coupled, select_child, &at->built->numbers[number]);
}

static qd_model *make_model(const site *at, int number) {
    qd_model *model = at->built->models[at->built->model_count++] = qd_model_create("m", NULL, 0);
    qd_set_ports(model, inputs, outputs);
    fill(at, model, QD_ROOT, number);
    qd_error error;
    require(qd_model_seal(model, &error) == QD_OK, &error);
    return model;
}

void build(building *built, const blueprint *plan, uint64_t wrapped) {
    *built = (building){0};
    make_model(&(site){built, plan, wrapped}, 0);
}

void demolish(building *built) {
    for (int i = 0; i < built->model_count; i++)
        qd_model_free(built->models[i]);
}

qd_simulation *begin_story(building *built, const blueprint *plan, unsigned threads) {
    qd_settings settings = qd_default_settings(NULL);
    settings.threads = threads;
    settings.seed = 5;
    qd_error error;
    qd_simulation *simulation = qd_simulation_create(built->models[0], &settings, &error);
    require(simulation != NULL, &error);
    for (const injection *i = plan->injections; i < plan->injections + INJECTIONS; i++)
        qd_inject(simulation, i->time, input_names[i->port], &i->value, sizeof i->value, NULL);
    return simulation;
}

static void hear_output(void *told, const qd_output *output) {
    note_output(told, output->time,
                (letter){*(const uint64_t *)output->value, (int)output->element});
}

void observe_story(qd_simulation *simulation, story *told) {
    qd_observe(simulation, &(qd_observer){told, .output = hear_output}, NULL);
}

void end_story(building *built, qd_simulation *simulation, story *told) {
    qd_error error;
    require(qd_run_until(simulation, STORY_END, &error) == QD_OK, &error);
    qd_counts counts = qd_simulation_counts(simulation);
    told->transitions = counts.internal + counts.external;
    qd_simulation_free(simulation);
    for (int number = 0; number < MOST_NODES; number++)
        told->atomics += built->last_hashes[number];
}

story run_kernel(const blueprint *plan, uint64_t wrapped, unsigned threads) {
    building built;
    build(&built, plan, wrapped);
    qd_simulation *simulation = begin_story(&built, plan, threads);
    /* These transitions are too quick for threads to pay. */
    if (simulation->thread_pool)
        simulation->thread_pool->worthwhile = -INFINITY;
    story told = {0};
    observe_story(simulation, &told);
    end_story(&built, simulation, &told);
    demolish(&built);
    return told;
}

bool agree(story a, story b) {
    return a.outputs == b.outputs && a.atomics == b.atomics;
}
