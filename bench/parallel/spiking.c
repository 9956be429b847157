/* Brunel's network of leaky integrate-and-fire neurons (J. Comput. Neurosci. 8, 2000), in ms and
 * mV. Four in five are excitatory. Each has `synapses` targets at random, which its spikes reach
 * after the synaptic delay, and is driven by Poisson spikes from outside. */
#include <math.h>
#include <qdevs/devs.h>

#define LEAK_TIME 20.0
#define THRESHOLD 20.0
#define RESET 10.0
#define REFRACTORY_TIME 2.0
#define DRIVE_STEP 1.0     /* of the potential, at a spike from outside */
#define DRIVE_INTERVAL 0.8 /* between those, on average */

typedef struct neuron {
    double weight;          /* of its synapses */
    double potential, from; /* it decays from then on */
    double next_drive;
    uint64_t spikes;
} neuron;

static void await_drive(neuron *self, qd_context *context) {
    self->next_drive = qd_now(context) + qd_random_exponential(context, DRIVE_INTERVAL);
}

static void start(void *state, qd_context *context) {
    neuron *self = state;
    self->potential = THRESHOLD * qd_random(context);
    await_drive(self, context);
    qd_hold_until(context, self->next_drive);
}

static void integrate(void *state, qd_context *context, qd_bag bag) {
    neuron *self = state;
    double now = qd_now(context), step = 0;
    for (size_t i = 0; i < bag.count; i++)
        step += QD_VALUE(double, bag.messages[i]);
    if (now == self->next_drive) {
        step += DRIVE_STEP;
        await_drive(self, context);
    }
    qd_hold_until(context, self->next_drive);
    if (now < self->from)
        return;
    self->potential = self->potential * exp((self->from - now) / LEAK_TIME) + step;
    self->from = now;
    if (self->potential < THRESHOLD)
        return;
    QD_SEND(context, 0, self->weight);
    self->spikes++;
    self->potential = RESET;
    self->from = now + REFRACTORY_TIME;
}

/* Knuth's generator for MMIX. */
static uint32_t draw_below(uint64_t *seed, uint32_t count) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((*seed >> 32) * count >> 32);
}

void qd_build(qd_model *model) {
    uint32_t count = (uint32_t)qd_parameter(model, "neurons", 50000), excitatory = count / 5 * 4;
    uint32_t synapses = (uint32_t)qd_parameter(model, "synapses", 200);
    double weight = qd_parameter(model, "weight", 0.2), delay = qd_parameter(model, "delay", 1.5);
    qd_atomic_type type = {.state_size = sizeof(neuron),
                           .inputs = QD_PORTS(QD_PORT("in", double)),
                           .outputs = QD_PORTS(QD_DELAYED_PORT("spike", double, delay)),
                           .probes = QD_PROBES(QD_PROBE(neuron, spikes)),
                           .start = start,
                           .react = integrate,
                           .self_contained = true};
    qd_id first[] = {qd_add_atomics(model, QD_ROOT, "excitatory", &type,
                                    &(neuron){.weight = weight}, excitatory),
                     qd_add_atomics(model, QD_ROOT, "inhibitory", &type,
                                    &(neuron){.weight = -5 * weight}, count - excitatory)};
    uint64_t seed = 1;
    for (uint32_t i = 0; i < count; i++) {
        qd_id sender =
            qd_element(model, first[i >= excitatory], i < excitatory ? i : i - excitatory);
        for (uint32_t k = 0; k < synapses; k++) {
            uint32_t j = draw_below(&seed, count);
            qd_couple(
                model, sender, "spike",
                qd_element(model, first[j >= excitatory], j < excitatory ? j : j - excitatory),
                "in");
        }
    }
    qd_settings *settings = qd_model_settings(model);
    settings->stop = 500;
    settings->interval = 50;
}
