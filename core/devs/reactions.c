#include "devs/reactions.h"

#include "devs/bags.h"

#include <assert.h>
#include <stdlib.h>

enum {
    WORD = 64
};

/* ---- Ranking, by Kahn's rule ---- */

typedef struct node {
    bool reacts;
    uint32_t unranked_senders;
    uint32_t sender; /* one of those, once a loop is sought */
} node;

static uint32_t reactors_in(const qd_model *model, const qd_group *group) {
    return model->kinds.items[group->kind].type.react ? qd_atomics_in(group) : 0;
}

/* The routes along which an atomic's messages arrive in the cycle of their sending. */
typedef struct walk {
    const double *delay, *delays_end; /* of the rows ahead */
    uint32_t row;
    qd_route_range routes;
} walk;

static walk walk_from(const qd_model *model, uint32_t number) {
    const qd_group *group = qd_group_of(model, number);
    const qd_ports *outputs = &model->kinds.items[group->kind].outputs;
    return (walk){outputs->delays, outputs->delays + outputs->count,
                  .row = qd_first_row(model, group, number)};
}

/* The node of the next receiver, or NULL. */
static node *next_receiver(const qd_model *model, node *nodes, walk *it) {
    for (; it->routes.first == it->routes.end; it->row++) {
        if (it->delay == it->delays_end)
            return NULL;
        if (*it->delay++ == 0)
            it->routes = qd_routes_of_row(model, it->row);
    }
    return &nodes[it->routes.first++->receiver];
}

static void count_senders(const qd_model *model, node *nodes) {
    for (size_t i = 0; i < model->groups.count; i++) {
        const qd_group *group = &model->groups.items[i];
        for (uint32_t at = group->first; at < group->first + reactors_in(model, group); at++) {
            nodes[at].reacts = true;
            walk routes = walk_from(model, at);
            for (node *to; (to = next_receiver(model, nodes, &routes));)
                to->unranked_senders++;
        }
    }
}

/* Returns how many it could rank. */
static uint32_t rank_all(qd_model *model, node *nodes) {
    uint32_t count = 0;
    for (uint32_t number = 0; number < model->component_count; number++)
        if (nodes[number].reacts && nodes[number].unranked_senders == 0)
            model->reactors[++count] = number;
    for (uint32_t rank = 1; rank <= count; rank++) {
        model->ranks[model->reactors[rank]] = rank;
        walk routes = walk_from(model, model->reactors[rank]);
        for (node *to; (to = next_receiver(model, nodes, &routes));)
            if (--to->unranked_senders == 0 && to->reacts)
                model->reactors[++count] = (uint32_t)(to - nodes);
    }
    return count;
}

/* Each atomic without a rank has such a sender, so going back from one ends in a loop. */
static qd_status refuse_loop(qd_model *model, node *nodes) {
    uint32_t member = 0;
    for (uint32_t number = 0; number < model->component_count; number++) {
        if (!nodes[number].reacts || model->ranks[number] != 0)
            continue;
        member = number;
        walk routes = walk_from(model, number);
        for (node *to; (to = next_receiver(model, nodes, &routes));)
            to->sender = number;
    }
    for (uint32_t i = 0; i < model->reactor_count; i++)
        member = nodes[member].sender;
    return qd_fail(&model->error, QD_REFUSED,
                   "the coupling from %s to %s closes an algebraic loop: all in it react at once, "
                   "so it needs an integrator, a delay or another atomic with a memory",
                   qd_path_of(model, nodes[member].sender).text, qd_path_of(model, member).text);
}

qd_status qd_rank_reactors(qd_model *model) {
    assert(model->routes);
    for (size_t i = 0; i < model->groups.count; i++)
        model->reactor_count += reactors_in(model, &model->groups.items[i]);
    if (model->reactor_count == 0)
        return QD_OK;
    model->ranks = QD_NEW(&model->arena, uint32_t, model->component_count);
    model->reactors = QD_NEW(&model->arena, uint32_t, model->reactor_count + 1);
    node *nodes = model->arena.exhausted ? NULL : calloc(model->component_count, sizeof *nodes);
    if (!nodes)
        return qd_out_of_memory(&model->error);
    count_senders(model, nodes);
    for (qd_route_range r = qd_routes_from(model, 0); r.first < r.end; r.first++)
        model->feeds_through |= nodes[r.first->receiver].reacts;
    bool has_loop = rank_all(model, nodes) < model->reactor_count;
    qd_status status = has_loop ? refuse_loop(model, nodes) : QD_OK;
    free(nodes);
    return status;
}

/* ---- Reacting ---- */

bool qd_reactions_start(qd_simulation *simulation) {
    size_t words = simulation->model->reactor_count / WORD + 1;
    simulation->reactions.ranks = QD_NEW(&simulation->arena, uint64_t, words);
    simulation->reactions.words = QD_NEW(&simulation->arena, uint64_t, words / WORD + 1);
    return !simulation->arena.exhausted;
}

static void add_rank(const qd_reactions *waiting, uint32_t rank) {
    waiting->ranks[rank / WORD] |= UINT64_C(1) << rank % WORD;
    waiting->words[rank / WORD / WORD] |= UINT64_C(1) << rank / WORD % WORD;
}

/* Moves `word` on to the next one with waiting ranks, and takes them. There must be one. */
static uint64_t take_next_word(const qd_reactions *waiting, uint32_t *word) {
    uint32_t page = *word / WORD;
    while (waiting->words[page] == 0)
        page++;
    *word = page * WORD + (uint32_t)__builtin_ctzll(waiting->words[page]);
    waiting->words[page] &= waiting->words[page] - 1;
    uint64_t ranks = waiting->ranks[*word];
    waiting->ranks[*word] = 0;
    return ranks;
}

/* The word in hand stays in a register, which for a small model is all there is. */
void qd_react(qd_simulation *simulation) {
    const qd_model *model = simulation->model;
    const qd_population *population = &simulation->population;
    qd_context *context = &simulation->context;
    context->phase = QD_SENDING | QD_CHANGING;
    uint64_t in_hand = 0;
    for (uint32_t seen = 0, word = 0, later = 0;; in_hand &= in_hand - 1) {
        for (; seen < population->active_count; seen++) {
            uint32_t rank = qd_rank_of(model, population->active[seen]);
            if (rank / WORD == word) {
                in_hand |= (uint64_t)(rank != 0) << rank % WORD;
            } else if (rank != 0) {
                add_rank(&simulation->reactions, rank);
                later++;
            }
        }
        if (in_hand == 0) {
            if (later == 0)
                return;
            in_hand = take_next_word(&simulation->reactions, &word);
            later -= (uint32_t)__builtin_popcountll(in_hand);
        }
        qd_enter(context, model->reactors[word * WORD + (uint32_t)__builtin_ctzll(in_hand)]);
        qd_atomic *atomic = context->atomic;
        const qd_atomic_type *type = qd_type_of(simulation, atomic);
        context->next = INFINITY;
        if (type->react) /* unless it has been removed */
            type->react(atomic->state, context, qd_open_bag(context));
        atomic->last = context->next;
    }
}
