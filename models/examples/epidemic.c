/* An epidemic in a town whose people come and go, by dynamic structure. The town spawns a person
 * for each arrival and passes each cough on to all. A person removes itself when it leaves.
 *
 *     qdevs run epidemic.c --set contagion=0.004 --plot epidemic.png */
#include <math.h>
#include <qdevs/devs.h>
#include <qdevs/discrete.h>

static const double mean_stay = 50, mean_illness = 10, mean_cough_interval = 2;
static const double share_arriving_ill = 0.02;

typedef enum health {
    SUSCEPTIBLE,
    ILL,
    IMMUNE,
    AWAY
} health;

/* What a person tells the town. One that stays ill has coughed. */
typedef struct change {
    health from, to;
} change;

typedef struct person {
    double contagion; /* the chance of catching it from one cough */
    double departure;
    change next;
} person;

static void arrive(void *state, qd_context *context) {
    person *self = state;
    self->departure = qd_now(context) + qd_random_exponential(context, mean_stay);
    self->next = (change){AWAY, qd_random(context) < share_arriving_ill ? ILL : SUSCEPTIBLE};
    qd_hold(context, 0);
}

static void tell_town(const void *state, qd_context *context) {
    QD_SEND(context, 0, ((const person *)state)->next);
}

static void plan_next_change(void *state, qd_context *context) {
    person *self = state;
    health now = self->next.to;
    double recovery = INFINITY, cough = INFINITY;
    if (now == ILL) {
        recovery = qd_now(context) + qd_random_exponential(context, mean_illness);
        cough = qd_now(context) + qd_random_exponential(context, mean_cough_interval);
    }
    double first = fmin(self->departure, fmin(recovery, cough));
    health if_staying = first == cough ? ILL : IMMUNE;
    self->next = (change){now, first == self->departure ? AWAY : if_staying};
    qd_hold_until(context, first);
}

static void hear_cough(void *state, qd_context *context, double elapsed, qd_bag bag) {
    (void)elapsed, (void)bag;
    person *self = state;
    if (self->next.from == SUSCEPTIBLE && qd_random(context) < self->contagion) {
        self->next.to = ILL;
        qd_hold(context, 0);
    }
}

static void leave_if_away(void *state, qd_simulation *simulation, qd_id self) {
    change next = ((person *)state)->next;
    if (next.from == AWAY && next.to == AWAY)
        qd_remove(simulation, self, NULL);
}

static const qd_atomic_type person_type = {
    .state_size = sizeof(person),
    .inputs = QD_PORTS(QD_SIGNAL("cough")),
    .outputs = QD_PORTS(QD_PORT("change", change)),
    .start = arrive,
    .output = tell_town,
    .internal = plan_next_change,
    .external = hear_cough,
    .restructure = leave_if_away,
};

enum {
    ARRIVAL,
    CHANGE
};

typedef struct town {
    qd_id prototype;
    int arrivals;
    double people[AWAY + 1]; /* by health */
} town;

static void take_note(void *state, qd_context *context, double elapsed, qd_bag bag) {
    (void)elapsed;
    town *self = state;
    for (size_t i = 0; i < bag.count; i++) {
        if (bag.messages[i].port == ARRIVAL) {
            self->arrivals++;
            continue;
        }
        change news = QD_VALUE(change, bag.messages[i]);
        self->people[news.from]--;
        self->people[news.to]++;
        if (news.from == ILL && news.to == ILL)
            qd_hold(context, 0);
    }
}

static void pass_cough_on(const void *state, qd_context *context) {
    (void)state;
    qd_send(context, 0, NULL, 0);
}

static void admit_arrivals(void *state, qd_simulation *simulation, qd_id id) {
    for (town *self = state; self->arrivals > 0; self->arrivals--) {
        qd_id newcomer = qd_spawn(simulation, self->prototype, NULL, NULL);
        qd_connect(simulation, newcomer, "change", id, "change", NULL);
        qd_connect(simulation, id, "cough", newcomer, "cough", NULL);
    }
}

static double susceptible(const void *state, double now) {
    (void)now;
    return ((const town *)state)->people[SUSCEPTIBLE];
}

static double ill(const void *state, double now) {
    (void)now;
    return ((const town *)state)->people[ILL];
}

static double immune(const void *state, double now) {
    (void)now;
    return ((const town *)state)->people[IMMUNE];
}

static const qd_atomic_type town_type = {
    .state_size = sizeof(town),
    .inputs = QD_PORTS(QD_SIGNAL("arrival"), QD_PORT("change", change)),
    .outputs = QD_PORTS(QD_SIGNAL("cough")),
    .probes = QD_PROBES({.name = "susceptible", .read = susceptible, .type = QD_INTEGER},
                        {.name = "ill", .read = ill, .type = QD_INTEGER},
                        {.name = "immune", .read = immune, .type = QD_INTEGER}),
    .external = take_note,
    .output = pass_cough_on,
    .restructure = admit_arrivals,
};

void qd_build(qd_model *model) {
    person typical = {.contagion = qd_parameter(model, "contagion", 0.002)};
    qd_generator arrivals = {.interval = qd_exponential(1 / qd_parameter(model, "rate", 8))};
    qd_id prototype = qd_add_prototype(model, QD_ROOT, "person", &person_type, &typical);
    qd_id road = qd_add_generator(model, QD_ROOT, "road", arrivals);
    qd_id place =
        qd_add_atomic(model, QD_ROOT, "town", &town_type, &(town){.prototype = prototype});
    qd_couple(model, road, "out", place, "arrival");

    qd_model_settings(model)->stop = 500;
    qd_model_settings(model)->record = "town.*";
}
