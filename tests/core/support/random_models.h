/* Random nested DEVS models, as plain data that both the kernel and a reference can run. */
#ifndef QD_TESTS_RANDOM_MODELS_H
#define QD_TESTS_RANDOM_MODELS_H

#include <qdevs/devs.h>

enum {
    PORTS = 2, /* of each component, each way */
    MOST_NODES = 64,
    MOST_WIRES = 24,
    MOST_SENT = 3,
    INJECTIONS = 6
};

#define STORY_END 12.0

/* Between children of a coupled model, or between one and that model itself. */
typedef struct wire {
    int from, from_port, to, to_port;
} wire;

/* Numbered depth first, as the kernel numbers them. */
typedef struct node {
    int parent, end; /* its descendants are those after it and before `end` */
    bool is_coupled, has_confluent;
    wire wires[MOST_WIRES];
    int wire_count;
} node;

typedef struct injection {
    double time;
    int port;
    uint64_t value;
} injection;

typedef struct blueprint {
    node nodes[MOST_NODES];
    int count;
    injection injections[INJECTIONS]; /* by time */
    bool is_classic;
    bool draws; /* its atomics use their random streams, which the reference knows nothing of */
} blueprint;

blueprint random_blueprint(uint64_t seed, bool is_classic);

/* ---- What the atomics do: all that happens to one goes into its hash ---- */

typedef struct actor {
    uint64_t hash;
    double wait;
    int haste; /* its transitions since time last advanced for it */
    bool draws;
} actor;

typedef struct letter {
    uint64_t value;
    int port;
} letter;

actor first_state(int number);
int act_output(const actor *self, letter *sent);
void act_internal(actor *self);
void act_external(actor *self, double elapsed, const letter *bag, size_t count);
void act_confluent(actor *self, const letter *bag, size_t count);
size_t select_among(int coupled, size_t count);

/* What a run came to. */
typedef struct story {
    uint64_t outputs; /* a hash of the model's outputs and their times */
    uint64_t atomics; /* of the last states */
    uint64_t transitions;
} story;

void note_output(story *told, double time, letter output);

/* By the definitions of Parallel and classic DEVS, with no regard for speed. */
story run_by_definition(const blueprint *plan);

/* ---- The same for the kernel ---- */

typedef struct building {
    qd_model *models[MOST_NODES]; /* the whole one first, then those that are wrapped */
    int model_count;
    uint64_t last_hashes[MOST_NODES];
    int numbers[MOST_NODES];
} building;

/* Wraps the coupled models whose bits are set. */
void build(building *built, const blueprint *plan, uint64_t wrapped);
void demolish(building *built);

/* With the injections made. */
qd_simulation *begin_story(building *built, const blueprint *plan, unsigned threads);
void observe_story(qd_simulation *simulation, story *told);

/* Runs to the end, and frees the simulation. */
void end_story(building *built, qd_simulation *simulation, story *told);

/* All of that in one. */
story run_kernel(const blueprint *plan, uint64_t wrapped, unsigned threads);
bool agree(story a, story b);

#endif
