#include "support/atomics.h"

static void draw(void *state, qd_context *context) {
    *(uint64_t *)state = qd_random_bits(context);
}

static const qd_atomic_type die_type = {.state_size = sizeof(uint64_t), .start = draw};

enum {
    SINGLE,
    NAMESAKE,
    NESTED,
    ELEMENT,
    NEXT_ELEMENT,
    SPAWNED,
    NEXT_SPAWNED,
    DICE
};

/* `others` atomics come before each of the dice, and lengthen their array. */
static void roll(const char *name, uint32_t others, uint64_t *draws) {
    qd_model *model = qd_model_create(name, NULL, 0);
    qd_id ids[DICE];
    if (others > 0)
        qd_add_atomics(model, QD_ROOT, "idle", &die_type, NULL, others);
    ids[SINGLE] = qd_add_atomic(model, QD_ROOT, "die", &die_type, NULL);
    qd_id cup = qd_add_coupled(model, QD_ROOT, "cup", NULL, NULL);
    for (uint32_t i = 0; i < others; i++)
        qd_add_atomic(model, cup, "idle", &die_type, NULL);
    ids[NAMESAKE] = qd_add_atomic(model, QD_ROOT, "die", &die_type, NULL);
    ids[NESTED] = qd_add_atomic(model, cup, "die", &die_type, NULL);
    ids[ELEMENT] = qd_add_atomics(model, QD_ROOT, "dice", &die_type, NULL, 2 + others);
    ids[NEXT_ELEMENT] = qd_element(model, ids[ELEMENT], 1);
    qd_id other = qd_add_prototype(model, QD_ROOT, "other", &die_type, NULL);
    qd_id prototype = qd_add_prototype(model, QD_ROOT, "spare", &die_type, NULL);
    qd_simulation *simulation = simulation_of(model);
    for (int die = SPAWNED; die <= NEXT_SPAWNED; die++) {
        for (uint32_t i = 0; i < others; i++)
            qd_spawn(simulation, other, NULL, NULL);
        ids[die] = qd_spawn(simulation, prototype, NULL, NULL);
    }
    for (int die = 0; die < DICE; die++)
        draws[die] = *(const uint64_t *)qd_state(simulation, ids[die]);
    qd_simulation_free(simulation);
    qd_model_free(model);
}

Test(streams, are_distinct_and_owe_nothing_to_other_atomics_or_the_name_of_the_model) {
    uint64_t alone[DICE], among_others[DICE];
    roll("alone", 0, alone);
    roll("crowded", 3, among_others);
    for (int die = 0; die < DICE; die++) {
        cr_expect_eq(alone[die], among_others[die], "die %d", die);
        for (int earlier = 0; earlier < die; earlier++)
            cr_expect_neq(alone[die], alone[earlier], "dice %d and %d", earlier, die);
    }
}
