/* Which quantities read which, at one instant, in a model that has a matching and may grow. */
#ifndef QD_MODELICA_ANALYSIS_DEPENDENCE_H
#define QD_MODELICA_ANALYSIS_DEPENDENCE_H

#include "analysis/estimate.h"
#include "analysis/matching.h"

typedef struct qd_vertex {
    uint32_t row;                  /* that gives it, or QD_NONE */
    uint32_t first_reader;         /* 1 + a link, or 0 */
    uint32_t downstream, upstream; /* the last search of each kind that has reached it */
    uint32_t judgement;            /* the last of continuity.c that has, with what it found */
    uint8_t behaviour;
    bool in_loop;
    bool is_held;     /* a statement other than a check reads it, or pre() does */
    bool is_averaged; /* it is downstream of a surface that may slide */
} qd_vertex;

typedef struct qd_reader_link {
    uint32_t reader, next;
} qd_reader_link;

/* A condition reads what its function does. Free it; check the model after each call. */
typedef struct qd_dependence {
    qd_dae *model;
    QD_VECTOR(qd_vertex) vertices; /* by quantity */
    QD_VECTOR(qd_reader_link) links;
    qd_number_list downstream, upstream; /* what the last search of each kind has found */
    uint32_t downstream_search, upstream_search, judgement;
    qd_estimator estimator;
    size_t first_row_count; /* of the model, when the graph was made */
    size_t work;            /* links followed so far */
} qd_dependence;

qd_status qd_dependence_init(qd_dependence *graph, const qd_matching *matching,
                             const qd_rows *blocks);
void qd_dependence_free(qd_dependence *graph);

/* Valid until the next call that takes the graph. */
qd_vertex *qd_vertex_of(qd_dependence *graph, uint32_t quantity);

/* The row that gives a quantity, or a condition's relation as one. Any other has no formula. */
qd_row qd_row_of(qd_dependence *graph, uint32_t quantity);

/* Notes what a quantity reads in this row, which may be its definition. */
void qd_link_reader(qd_dependence *graph, uint32_t reader, qd_row row);

/* Lists some quantities and all that follows from them. */
void qd_search_downstream(qd_dependence *graph, const uint32_t *sources, size_t count);

/* Lists the continuous quantities that a formula follows from, down to the states and inputs. */
void qd_search_upstream(qd_dependence *graph, qd_formula formula);

static inline bool qd_is_downstream(const qd_dependence *graph, uint32_t quantity) {
    return quantity < graph->vertices.count &&
           graph->vertices.items[quantity].downstream == graph->downstream_search;
}

#endif
