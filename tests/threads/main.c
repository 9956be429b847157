/* Everything that the DEVS kernel does on several threads, for ThreadSanitizer to watch. */
#include "core/support/random_models.h"

#include <math.h>
#include <pthread.h>

static bool threads_change_nothing(void) {
    for (uint64_t seed = 0; seed < 40; seed++) {
        blueprint plan = random_blueprint(seed, false);
        plan.draws = true;
        story alone = run_kernel(&plan, 0, 1);
        for (unsigned threads = 2; threads <= 8; threads *= 4)
            if (!agree(run_kernel(&plan, seed % 2 ? UINT64_MAX : 0, threads), alone))
                return false;
    }
    return true;
}

static void add(void *state, qd_context *context, double elapsed, qd_bag bag) {
    (void)context, (void)elapsed;
    for (size_t i = 0; i < bag.count; i++)
        *(int *)state += QD_VALUE(int, bag.messages[i]);
}

static void *post_and_interrupt(void *simulation) {
    for (int i = 1; i <= 1000; i++)
        qd_post(simulation, "in", &i, sizeof i, NULL);
    qd_interrupt(simulation);
    return NULL;
}

typedef struct visit {
    const qd_model *model;
    qd_id till;
    int sum;
} visit;

static void *run_paced(void *data) {
    visit *self = data;
    qd_simulation *simulation = qd_simulation_create(self->model, NULL, NULL);
    pthread_t poster;
    pthread_create(&poster, NULL, post_and_interrupt, simulation);
    if (qd_run_paced(simulation, INFINITY, 1, NULL) == QD_INTERRUPTED)
        self->sum = *(const int *)qd_state(simulation, self->till);
    pthread_join(poster, NULL);
    qd_simulation_free(simulation);
    return NULL;
}

static bool two_paced_runs_share_a_model_and_take_posts(void) {
    qd_atomic_type type = {sizeof(int), QD_PORTS(QD_PORT("in", int)), .external = add};
    qd_model *model = qd_model_create("shop", NULL, 0);
    qd_set_ports(model, type.inputs, NULL);
    qd_id till = qd_add_atomic(model, QD_ROOT, "till", &type, NULL);
    qd_couple(model, QD_ROOT, "in", till, "in");
    qd_model_seal(model, NULL);
    visit first = {model, till, 0}, second = first;
    pthread_t other;
    pthread_create(&other, NULL, run_paced, &first);
    run_paced(&second);
    pthread_join(other, NULL);
    qd_model_free(model);
    return first.sum == 500500 && second.sum == 500500;
}

#define FAILS(test) (!(test)() && fputs(#test " has failed\n", stderr) != EOF)

int main(void) {
    int failures = FAILS(threads_change_nothing);
    failures += FAILS(two_paced_runs_share_a_model_and_take_posts);
    return failures > 0;
}
