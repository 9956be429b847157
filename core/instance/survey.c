#include "instance/survey.h"

#include "base/settings.h"
#include "base/summary.h"
#include "instance/elements.h"

#include <math.h>
#include <stdlib.h>

/* 512 units in the last place: below that, a quantizer takes its round-off for motion. */
#define FINEST_RELATIVE 0x1p-43

/* A quantum may follow the magnitude of a leaf until that is this many times its range. Most
 * variables have some offset, which the margin between rtol and the accuracy takes up. */
#define HARMLESS_OFFSET 10

/* A leaf that may matter below its tolerance gains at least this at once, to spare runs. */
#define FIRST_DEPTH 1e-24

/* Samples can miss a motion altogether, so one revision trusts a small range only this far. */
#define LEAST_RANGE 1e-6

/* Both runs may drop a pulse of a few quanta, so a quantum must be well below the accuracy. An
 * element that counts as wider than it has moved needs only to be seen by the looser run. */
#define FEW_QUANTA 5
#define VISIBLE_SHARE 1e-2

/* A leaf that moves by less than this share of its magnitude is at rest but for round-off. If that
 * is a real motion after all, the comparison of the rows finds it. */
#define STILL_SHARE 1e-11

/* A refit costs a run, so it must make some quantum this many times finer. */
#define WORTHWHILE_REFIT 10

/* An absolute tolerance this many times the relative quantum, and above this share of a variable's
 * magnitude, has taken over from the tolerance that was asked for. */
#define COARSE_FACTOR 10
#define COARSE_SHARE 1e-4

qd_survey *qd_survey_new(size_t column_count) {
    qd_survey *survey = calloc(1, sizeof *survey);
    double *term_sizes = calloc(column_count + 1, sizeof *term_sizes);
    if (!survey || !term_sizes) {
        free(survey);
        free(term_sizes);
        return NULL;
    }
    pthread_mutex_init(&survey->lock, NULL);
    survey->term_sizes.items = term_sizes;
    survey->term_sizes.count = column_count;
    return survey;
}

void qd_survey_free(qd_survey *survey) {
    if (!survey)
        return;
    for (size_t i = 0; i < survey->systems.count; i++)
        free(survey->systems.items[i].leaves);
    free(survey->systems.items);
    free(survey->term_sizes.items);
    pthread_mutex_destroy(&survey->lock);
    free(survey);
}

static bool make_room(qd_survey *survey, size_t system_count) {
    if (!QD_RESERVE(&survey->systems, system_count))
        return false;
    while (survey->systems.count < system_count)
        survey->systems.items[survey->systems.count++] = (qd_system_scales){0};
    return true;
}

void qd_survey_archive(qd_survey *survey, qd_archive *archive) {
    size_t count = survey->systems.count;
    QD_ARCHIVE(archive, count);
    QD_ARCHIVE(archive, survey->gives_tolerances_only);
    if (!make_room(survey, count))
        qd_archive_fail(archive, QD_NO_MEMORY, "out of memory");
    for (size_t i = 0; i < count && !archive->has_failed; i++) {
        qd_system_scales *scales = &survey->systems.items[i];
        qd_archive_array(archive, &scales->leaves, &scales->count, sizeof(qd_scale));
        QD_ARCHIVE(archive, scales->algebraic_count);
    }
    QD_ARCHIVE_ITEMS(archive, survey->term_sizes.items, survey->term_sizes.count);
}

static qd_scale unmeasured(qd_tolerance tolerance, uint32_t variable) {
    return (qd_scale){tolerance, .low = INFINITY, .high = -INFINITY, .column = QD_NONE,
                      .variable = variable};
}

void qd_survey_forget_findings(qd_survey *survey) {
    for (size_t i = 0; i < survey->systems.count; i++) {
        const qd_system_scales *scales = &survey->systems.items[i];
        for (qd_scale *leaf = scales->leaves; leaf < scales->leaves + scales->count; leaf++)
            *leaf = unmeasured(leaf->tolerance, leaf->variable);
    }
    for (size_t column = 0; column < survey->term_sizes.count; column++)
        survey->term_sizes.items[column] = 0;
}

/* A state is one instance's, and only that tells of its round-off and its column. */
static void merge_leaf(qd_scale *leaf, const qd_scale *other) {
    if (leaf->tolerance.absolute == 0)
        leaf->tolerance = other->tolerance;
    if (other->low > other->high)
        return;
    *leaf = (qd_scale){leaf->tolerance,
                       qd_min(other->low, leaf->low),
                       qd_max(other->high, leaf->high),
                       other->round_off,
                       other->stuck_since,
                       other->column,
                       other->variable,
                       leaf->findings | other->findings};
}

static bool merge_system(qd_system_scales *scales, const qd_system_scales *other) {
    if (other->count == 0)
        return true;
    if (!scales->leaves) {
        if (!(scales->leaves = calloc(other->count, sizeof(qd_scale))))
            return false;
        for (; scales->count < other->count; scales->count++)
            scales->leaves[scales->count] = other->leaves[scales->count];
    }
    if (other->algebraic_count > 0)
        scales->algebraic_count = other->algebraic_count;
    for (size_t i = 0; i < scales->count; i++)
        merge_leaf(&scales->leaves[i], &other->leaves[i]);
    return true;
}

bool qd_survey_merge(qd_survey *survey, const qd_survey *other) {
    bool has_memory = make_room(survey, other->systems.count);
    for (size_t i = 0; has_memory && i < other->systems.count; i++)
        has_memory = merge_system(&survey->systems.items[i], &other->systems.items[i]);
    for (size_t column = 0; column < survey->term_sizes.count; column++)
        if (other->term_sizes.items[column] != 0)
            survey->term_sizes.items[column] = other->term_sizes.items[column];
    return has_memory;
}

static void list_leaves(const qd_system *whole, qd_scale *leaves) {
    for (qd_slot leaf = 0; leaf < whole->leaves_end; leaf++)
        leaves[leaf] = unmeasured((qd_tolerance){0}, QD_NONE);
    for (uint32_t v = whole->variable_count; v-- > 0;)
        for (uint32_t element = 0; element < whole->variables[v].size; element++)
            if (whole->bindings[v][element].slot < whole->leaves_end)
                leaves[whole->bindings[v][element].slot].variable = v;
}

/* An iteration through calls, as of a medium's functions, costs as much as hundreds of nodes. */
static size_t algebraic_work_of(const qd_system *system) {
    const size_t iterated_call = 200;
    size_t work = system->continuous_end - system->leaves_end;
    for (uint32_t node = system->state_count; node < system->first_action; node++) {
        const qd_shape *shape = qd_shape_of(system, node);
        work += shape->is_loop && shape->calls_out ? iterated_call * shape->results : 0;
    }
    return work;
}

qd_scale *qd_survey_scales(qd_survey_site site, const qd_system *whole) {
    if (!make_room(site.survey, site.component + (size_t)1))
        return NULL;
    qd_system_scales *scales = &site.survey->systems.items[site.component];
    if (!scales->leaves && (scales->leaves = calloc(whole->leaves_end, sizeof(qd_scale)))) {
        scales->count = whole->leaves_end;
        list_leaves(whole, scales->leaves);
    }
    if (scales->system != whole)
        scales->algebraic_count = algebraic_work_of(whole);
    scales->system = scales->leaves ? whole : NULL;
    return scales->leaves;
}

void qd_survey_take_rows(qd_survey *survey, const qd_span *columns) {
    for (size_t i = 0; i < survey->systems.count; i++) {
        const qd_system_scales *scales = &survey->systems.items[i];
        for (qd_scale *leaf = scales->leaves; leaf < scales->leaves + scales->count; leaf++) {
            if (leaf->column >= survey->term_sizes.count)
                continue;
            leaf->low = qd_min(columns[leaf->column].low, leaf->low);
            leaf->high = qd_max(columns[leaf->column].high, leaf->high);
        }
    }
}

/* ---- From scales to tolerances ---- */

typedef struct extent {
    double magnitude, range;
} extent;

static extent measured_extent(const qd_scale *leaf) {
    if (leaf->low > leaf->high)
        return (extent){0};
    return (extent){qd_max(fabs(leaf->low), fabs(leaf->high)), leaf->high - leaf->low};
}

static void measure_elements(const qd_system_scales *scales, qd_array_ranges *arrays,
                             extent *extents) {
    const qd_scale *leaves = scales->leaves;
    for (size_t i = 0; i < scales->count; i++) {
        extents[i] = measured_extent(&leaves[i]);
        if (leaves[i].variable != QD_NONE)
            arrays[leaves[i].variable].widest =
                qd_max(extents[i].range, arrays[leaves[i].variable].widest);
    }
    for (size_t i = 0; i < scales->count; i++)
        if (leaves[i].variable != QD_NONE)
            qd_note_tail(&arrays[leaves[i].variable], extents[i].range);
    for (size_t i = 0; i < scales->count; i++) {
        if (leaves[i].variable == QD_NONE)
            continue;
        extents[i].range =
            qd_element_range(&arrays[leaves[i].variable], extents[i].range, extents[i].magnitude);
        extents[i].magnitude = qd_max(extents[i].range, extents[i].magnitude);
    }
}

/* By leaf, as qd_element_range() counts them. Returns NULL if memory is out. */
static extent *find_extents(const qd_system_scales *scales) {
    size_t variable_count = 0;
    for (const qd_scale *leaf = scales->leaves; leaf < scales->leaves + scales->count; leaf++)
        if (leaf->variable != QD_NONE && leaf->variable >= variable_count)
            variable_count = leaf->variable + (size_t)1;
    extent *extents = calloc(scales->count + 1, sizeof *extents);
    qd_array_ranges *arrays = calloc(variable_count + 1, sizeof *arrays);
    if (extents && arrays) {
        measure_elements(scales, arrays, extents);
    } else {
        free(extents);
        extents = NULL;
    }
    free(arrays);
    return extents;
}

static qd_tolerance finest_of(const qd_scale *leaf) {
    return (qd_tolerance){FINEST_RELATIVE, qd_max(leaf->round_off, QD_FINEST_ATOL)};
}

static qd_tolerance fitted(const qd_scale *leaf, extent size, qd_revision revision) {
    qd_tolerance tolerance = {INFINITY, INFINITY};
    if (size.magnitude > 0) {
        double variation = qd_max(size.range / size.magnitude, LEAST_RANGE);
        tolerance.relative = revision.rtol * qd_min(HARMLESS_OFFSET * variation, 1);
        tolerance.absolute = revision.rtol / QD_RTOL_OVER_ATOL *
                             qd_min(HARMLESS_OFFSET * variation, 1) * size.magnitude;
    }
    /* Squaring doubles the decades that are resolved, so any depth is reached in a few runs. */
    double depth = leaf->tolerance.absolute / size.magnitude;
    if (revision.goes_deeper && (leaf->findings & QD_WAS_BELOW) && depth < 1)
        tolerance.absolute = qd_min(depth * leaf->tolerance.absolute, tolerance.absolute);
    if (leaf->findings & QD_MAY_MATTER)
        tolerance.absolute = qd_min(depth, FIRST_DEPTH) * leaf->tolerance.absolute;
    return tolerance;
}

static qd_tolerance revised(const qd_scale *leaf, extent size, qd_revision revision) {
    qd_tolerance old = leaf->tolerance, finest = finest_of(leaf);
    qd_tolerance next = {revision.factor * old.relative, revision.factor * old.absolute};
    if (revision.rtol == 0 || old.absolute == 0)
        return next;
    qd_tolerance fit = fitted(leaf, size, revision);
    /* The bound on round-off is at times far too high, so it may coarsen only what does no harm. */
    finest.absolute = qd_min(finest.absolute, qd_max(old.absolute, COARSE_SHARE * size.magnitude));
    return (qd_tolerance){qd_max(qd_min(fit.relative, next.relative), finest.relative),
                          qd_max(qd_min(fit.absolute, next.absolute), finest.absolute)};
}

/* A leaf that has never left zero may only have waited for one that was not resolved. */
static void follow_the_finest(const qd_system_scales *scales, const extent *extents) {
    double finest = INFINITY;
    for (size_t i = 0; i < scales->count; i++)
        if (extents[i].magnitude > 0 && scales->leaves[i].tolerance.absolute > QD_FINEST_ATOL)
            finest = qd_min(scales->leaves[i].tolerance.absolute, finest);
    for (size_t i = 0; i < scales->count; i++)
        if (extents[i].magnitude == 0)
            scales->leaves[i].tolerance.absolute =
                qd_min(finest, scales->leaves[i].tolerance.absolute);
}

static bool revise_system(const qd_system_scales *old, qd_revision revision,
                          qd_system_scales *next) {
    if (old->count == 0)
        return true;
    extent *extents = find_extents(old);
    next->leaves = extents ? calloc(old->count, sizeof *next->leaves) : NULL;
    next->count = next->leaves ? old->count : 0;
    for (size_t i = 0; i < next->count; i++)
        next->leaves[i] =
            unmeasured(revised(&old->leaves[i], extents[i], revision), old->leaves[i].variable);
    if (next->leaves && revision.rtol > 0)
        follow_the_finest(next, extents);
    free(extents);
    return next->leaves != NULL;
}

qd_survey *qd_survey_revise(const qd_survey *survey, qd_revision revision) {
    qd_survey *next = qd_survey_new(survey->term_sizes.count);
    if (next)
        next->gives_tolerances_only = revision.factor > 1;
    bool has_room = next && make_room(next, survey->systems.count);
    for (size_t i = 0; has_room && i < survey->systems.count; i++)
        has_room = revise_system(&survey->systems.items[i], revision, &next->systems.items[i]);
    if (has_room)
        return next;
    qd_survey_free(next);
    return NULL;
}

/* What a refit would leave much as it is cannot be helped, as at the limit of round-off. */
static bool is_blind_to(const qd_scale *leaf, extent size, double rtol, double accuracy) {
    qd_tolerance fit = revised(leaf, size, (qd_revision){.factor = 1, rtol});
    if (leaf->findings & QD_MAY_MATTER)
        return leaf->tolerance.absolute > WORTHWHILE_REFIT * fit.absolute;
    double range = measured_extent(leaf).range;
    if (size.magnitude <= leaf->round_off)
        return false;
    bool is_still = range <= STILL_SHARE * size.magnitude;
    double scale = is_still ? size.magnitude : size.range;
    double share = is_still || range < size.range ? VISIBLE_SHARE : accuracy / FEW_QUANTA;
    double quantum = qd_quantum(leaf->tolerance, size.magnitude);
    return scale > 0 && quantum > share * scale &&
           quantum > WORTHWHILE_REFIT * qd_quantum(fit, size.magnitude);
}

bool qd_survey_is_blind(const qd_survey *survey, double rtol, double accuracy, bool *is_blind) {
    *is_blind = false;
    for (size_t i = 0; i < survey->systems.count && !*is_blind; i++) {
        const qd_system_scales *scales = &survey->systems.items[i];
        extent *extents = scales->count > 0 ? find_extents(scales) : NULL;
        if (scales->count > 0 && !extents)
            return false;
        for (size_t leaf = 0; leaf < scales->count; leaf++)
            *is_blind |= is_blind_to(&scales->leaves[leaf], extents[leaf], rtol, accuracy);
        free(extents);
    }
    return true;
}

/* NULL if there is none. `magnitude` is that of the leaf's whole variable. */
static const char *complaint_about(const qd_scale *leaf, double magnitude) {
    double share = qd_max(COARSE_FACTOR * leaf->tolerance.relative, COARSE_SHARE);
    if (leaf->findings & QD_MAY_MATTER)
        return "is at times below its absolute tolerance, and may matter there";
    if (magnitude > leaf->round_off && leaf->tolerance.absolute > share * magnitude)
        return "stays too small for its absolute tolerance";
    return NULL;
}

static double magnitude_of_variable(const qd_system_scales *scales, uint32_t variable) {
    const qd_system *system = scales->system;
    double magnitude = 0;
    for (uint32_t element = 0; element < system->variables[variable].size; element++) {
        qd_slot slot = system->bindings[variable][element].slot;
        if (slot < system->leaves_end)
            magnitude = qd_max(measured_extent(&scales->leaves[slot]).magnitude, magnitude);
    }
    return magnitude;
}

static bool warn_of_system(const qd_system_scales *scales, qd_summary *summary) {
    const qd_system *system = scales->system;
    for (uint32_t v = 0; system && v < system->variable_count; v++) {
        double magnitude = magnitude_of_variable(scales, v);
        for (uint32_t element = 0; element < system->variables[v].size; element++) {
            qd_slot slot = system->bindings[v][element].slot;
            const char *complaint = slot < system->state_count
                                        ? complaint_about(&scales->leaves[slot], magnitude)
                                        : NULL;
            if (!complaint)
                continue;
            qd_summary_warn(summary,
                            "%s %s, so the result may be wrong. Name no tolerance, to have the "
                            "accuracy checked, or else a smaller atol",
                            qd_slot_name(system, slot).text, complaint);
            return true;
        }
    }
    return false;
}

double qd_survey_warn_of_stuck_state(const qd_survey *survey, qd_summary *summary) {
    double since = INFINITY;
    const qd_system *system = NULL;
    qd_slot state = 0;
    for (size_t i = 0; i < survey->systems.count; i++) {
        const qd_system_scales *scales = &survey->systems.items[i];
        for (qd_slot leaf = 0; leaf < scales->count; leaf++) {
            if ((scales->leaves[leaf].findings & QD_IS_STUCK) &&
                scales->leaves[leaf].stuck_since < since) {
                since = scales->leaves[leaf].stuck_since;
                system = scales->system;
                state = leaf;
            }
        }
    }
    if (since < INFINITY)
        qd_summary_warn(summary,
                        "%s holds only up to t = %.6g. It has come nearer to an equilibrium than "
                        "can be resolved, and stays there although that has turned unstable. Make "
                        "its distance from the equilibrium the state",
                        system ? qd_slot_name(system, state).text : "a state", since);
    return since;
}

void qd_survey_warn(const qd_survey *survey, qd_summary *summary) {
    if (qd_survey_warn_of_stuck_state(survey, summary) < INFINITY)
        return;
    for (size_t i = 0; i < survey->systems.count; i++)
        if (warn_of_system(&survey->systems.items[i], summary))
            return;
}

size_t qd_survey_leaf_count(const qd_survey *survey) {
    size_t count = 0;
    for (size_t i = 0; i < survey->systems.count; i++)
        count += survey->systems.items[i].count;
    return count;
}

double qd_survey_nodes_a_leaf(const qd_survey *survey) {
    size_t algebraic_count = 0, leaf_count = qd_survey_leaf_count(survey);
    for (size_t i = 0; i < survey->systems.count; i++)
        algebraic_count += survey->systems.items[i].algebraic_count;
    return leaf_count ? 1 + (double)algebraic_count / (double)leaf_count : 1;
}

uint32_t qd_survey_findings(const qd_survey *survey) {
    uint32_t findings = 0;
    for (size_t i = 0; i < survey->systems.count; i++) {
        const qd_system_scales *scales = &survey->systems.items[i];
        for (const qd_scale *leaf = scales->leaves; leaf < scales->leaves + scales->count; leaf++) {
            bool may_go_deeper =
                leaf->tolerance.absolute > WORTHWHILE_REFIT * finest_of(leaf).absolute;
            findings |= leaf->findings & (may_go_deeper ? ~0U : QD_HAS_GRAZED | QD_IS_STUCK);
        }
    }
    return findings;
}
