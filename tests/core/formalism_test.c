#include "base/hash.h"
#include "support/random_models.h"

#include <criterion/criterion.h>
#include <stdlib.h>

static void expect_the_definition(bool is_classic) {
    uint64_t transitions = 0;
    for (uint64_t seed = 0; seed < 800; seed++) {
        blueprint plan = random_blueprint(seed, is_classic);
        story wanted = run_by_definition(&plan), got = run_kernel(&plan, 0, 1);
        cr_assert(agree(got, wanted) && got.transitions == wanted.transitions, "seed %lu", seed);
        transitions += got.transitions;
    }
    cr_assert_gt(transitions, 100000);
}

Test(formalism, parallel_models_run_as_defined) {
    expect_the_definition(false);
}

Test(formalism, classic_models_run_as_defined) {
    expect_the_definition(true);
}

Test(formalism, coupled_models_behave_the_same_wrapped_as_atomics) {
    for (uint64_t seed = 0; seed < 300; seed++) {
        blueprint plan = random_blueprint(seed, seed % 3 == 0);
        plan.draws = true;
        story flat = run_kernel(&plan, 0, 1);
        cr_assert(agree(run_kernel(&plan, UINT64_MAX, 1), flat), "seed %lu", seed);
        cr_assert(agree(run_kernel(&plan, qd_hash_mix(seed, 3), 1), flat), "seed %lu", seed);
    }
}

Test(formalism, a_restored_run_goes_on_as_the_saved_one) {
    for (uint64_t seed = 0; seed < 200; seed++) {
        blueprint plan = random_blueprint(seed, seed % 5 == 0);
        plan.draws = true;
        building first, second;
        uint64_t wrapped = seed % 2 ? qd_hash_mix(seed, 3) : 0;
        build(&first, &plan, wrapped);
        build(&second, &plan, wrapped);
        story told = {0};
        qd_simulation *simulation = begin_story(&first, &plan, 1);
        observe_story(simulation, &told);
        for (uint64_t step = 0; step < seed % 40 && qd_next_time(simulation) < STORY_END; step++)
            qd_step(simulation, NULL);
        void *bytes = NULL;
        size_t size = 0;
        cr_assert_eq(qd_simulation_save(simulation, &bytes, &size, NULL), QD_OK);
        qd_simulation_free(simulation);
        demolish(&first);

        simulation = qd_simulation_restore(second.models[0], NULL, bytes, size, NULL);
        observe_story(simulation, &told);
        end_story(&second, simulation, &told);
        cr_assert(agree(told, run_kernel(&plan, 0, 1)), "seed %lu", seed);
        demolish(&second);
        free(bytes);
    }
}
