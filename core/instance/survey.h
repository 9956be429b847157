/* The scales of a run's variables, as measured while it goes, and the tolerances that they call for
 * in another run of the same model. */
#ifndef QD_INSTANCE_SURVEY_H
#define QD_INSTANCE_SURVEY_H

#include "base/archive.h"
#include "math/tolerance.h"
#include "system/system.h"

#include <pthread.h>

/* Where a leaf has been seen, beside its absolute tolerance. */
enum {
    QD_WAS_BELOW = 1,   /* that tolerance, where it has no correct digit */
    QD_HAS_DECAYED = 2, /* to there from above, or has started there other than at zero */
    QD_MAY_MATTER = 4,  /* even so: it may grow again, or meet a threshold down there */
    QD_IS_UNSTABLE = 8, /* while below it, as ahead of a front that spreads by growth */
    QD_HAS_GRAZED = 16, /* a threshold, by too little to count at these tolerances */
    /* On an equilibrium other than zero, after that has turned unstable for so long that a distance
     * within its tolerance would have grown to matter. */
    QD_IS_STUCK = 32,
};

/* What one run has shown of a leaf. */
typedef struct qd_scale {
    qd_tolerance tolerance; /* that the run gave it; all zeros until an instance has */
    double low, high;       /* of its samples; low > high if there is none */
    double round_off;   /* that it gathers from the terms of its derivative, where they cancel */
    double stuck_since; /* with QD_IS_STUCK: the model's time of the sample before that showed */
    uint32_t column;    /* of the rows that shows it, or QD_NONE */
    uint32_t variable;  /* that it is an element of, or QD_NONE */
    uint32_t findings;
} qd_scale;

/* The leaves of one system: the one that is run, or a component of a DEVS model. */
typedef struct qd_system_scales {
    qd_scale *leaves;
    size_t count;
    size_t algebraic_count;
    const qd_system *system; /* NULL until an instance of this process has reported */
} qd_system_scales;

typedef struct qd_survey {
    pthread_mutex_t lock;                /* for instances on several threads */
    QD_VECTOR(qd_system_scales) systems; /* by component number */
    /* By column: the size of the terms that add up to it, which sets its round-off. */
    QD_VECTOR(double) term_sizes;
    bool gives_tolerances_only; /* no run will follow from this one, so nothing is measured */
} qd_survey;

/* Where an instance reports, and finds its tolerances. All zeros is nowhere. */
typedef struct qd_survey_site {
    qd_survey *survey;
    uint32_t component;
} qd_survey_site;

/* Returns NULL if memory is out. */
qd_survey *qd_survey_new(size_t column_count);
void qd_survey_free(qd_survey *survey);

/* To restore, it must be new. */
void qd_survey_archive(qd_survey *survey, qd_archive *archive);

/* For a rank that is to report only what its own instances find. The tolerances stay. */
void qd_survey_forget_findings(qd_survey *survey);

/* Adds the findings of such a rank. False if memory is out. */
bool qd_survey_merge(qd_survey *survey, const qd_survey *other);

/* The scales of the leaves of `whole`, which are made if need be; NULL if memory is out. The caller
 * holds the lock. */
qd_scale *qd_survey_scales(qd_survey_site site, const qd_system *whole);

/* The least and the greatest of a column's rows. */
typedef struct qd_span {
    double low, high;
} qd_span;

/* Widens the ranges of the leaves that are recorded: rows see pulses that the samples miss. */
void qd_survey_take_rows(qd_survey *survey, const qd_span *columns);

/* How a run's tolerances follow from those of the run that was surveyed. */
typedef struct qd_revision {
    double factor;    /* on all of them */
    double rtol;      /* if not 0, they are finer still where that asks for it, by the scales */
    bool goes_deeper; /* and by far, for the leaves that were below their absolute tolerance */
} qd_revision;

/* A survey for that run, with nothing measured yet. Returns NULL if memory is out. */
qd_survey *qd_survey_revise(const qd_survey *survey, qd_revision revision);

/* Whether a run at this rtol left a leaf unresolved, so that a second run could share its error:
 * its quantum is too near the accuracy, or it may matter below its absolute tolerance. Returns
 * false if memory is out. */
bool qd_survey_is_blind(const qd_survey *survey, double rtol, double accuracy, bool *is_blind);

/* Warns of a variable for which the absolute tolerance of a run in this process was too coarse. */
void qd_survey_warn(const qd_survey *survey, qd_summary *summary);

/* Warns of a state that has QD_IS_STUCK, and returns since when; or else infinity. */
double qd_survey_warn_of_stuck_state(const qd_survey *survey, qd_summary *summary);

size_t qd_survey_leaf_count(const qd_survey *survey);
/* Its own and the algebraic ones: what the evaluation of a derivative costs, beside a plain one. */
double qd_survey_nodes_a_leaf(const qd_survey *survey);

/* Those of all leaves together, where finer tolerances could change them. */
uint32_t qd_survey_findings(const qd_survey *survey);

/* Error norms square the ratio of a value to its tolerance, which must not overflow. */
#define QD_FINEST_ATOL 1e-100

#endif
