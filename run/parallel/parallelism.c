/* How a run would be divided, and what keeps it from dividing further. */
#include "devs/partitioning.h"
#include "equations/run.h"
#include "hybrid/run.h"
#include "timeline.h"

#include <qdevs/hybrid.h>
#include <qdevs/ranks.h>

/* What the words depend on. */
typedef struct vocabulary {
    const char *pinned, *unbroken;
} vocabulary;

QD_PRINTF(2, 3) static void give_bond(qd_parallelism *found, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(found->bond, sizeof found->bond, format, arguments);
    va_end(arguments);
}

static void describe(const qd_cut *cut, const char *culprit, vocabulary words,
                     qd_parallelism *found) {
    const qd_partitioning *all = &cut->partitioning;
    *found = (qd_parallelism){all->count, cut->process_count, cut->lookahead, .speed_up = 1};
    if (all->count > 1)
        found->speed_up = (double)all->total_weight / (double)all->heaviest;
    double share =
        100 * (double)cut->bound_weight / (double)(all->total_weight + !all->total_weight);
    bool fills_partition = all->heaviest > 0 && 2 * cut->bound_weight > all->heaviest;
    found->is_small = cut->obstacle == QD_TOO_LIGHT && all->count == 1;
    if (cut->obstacle == QD_HAS_PINNED_VERTEX)
        give_bond(found, "%s %s, and %.0f %% of the model is coupled to it", culprit, words.pinned,
                  share);
    else if (cut->obstacle == QD_BUSY_STAGES)
        give_bond(found, "too many couplings would lead from one stage of a pipeline to the next");
    else if (cut->obstacle == QD_NO_LOOKAHEAD ||
             (cut->obstacle == QD_NO_OBSTACLE && fills_partition))
        give_bond(found, "%s is in %.3g %% of the model that is coupled %s", culprit, share,
                  words.unbroken);
}

static void describe_model(const qd_model *model, const qd_settings *settings, qd_arena *scratch,
                           qd_parallelism *found) {
    qd_cut cut = qd_cut_model(model, settings, scratch);
    describe(&cut, qd_path_of(model, cut.culprit).text,
             (vocabulary){"is not self_contained or calls external C", "without lookahead"}, found);
    const qd_group *bond = qd_find_global_bond(model);
    found->is_small &= !bond;
    if (bond)
        give_bond(found, "%s has a %s function, which binds all atomics",
                  qd_path_of(model, bond->first).text, bond->first == 0 ? "select" : "restructure");
}

static qd_status describe_system(const qd_system *system, const qd_settings *settings,
                                 qd_arena *scratch, qd_parallelism *found, qd_error *error) {
    qd_cut cut;
    QD_TRY(qd_cut_system(system, settings, scratch, &cut, error));
    qd_name name = qd_slot_name(system, cut.culprit);
    describe(&cut, name.text[0] ? name.text : "a variable",
             (vocabulary){"needs external C", "other than by a long delay() with a fixed time"},
             found);
    return QD_OK;
}

qd_status qd_find_parallelism(const qd_system *system, const qd_settings *settings,
                              qd_parallelism *parallelism, qd_error *error) {
    if (!system || !parallelism)
        return qd_fail(error, QD_REFUSED, "%s needs a system and a place for its result", __func__);
    qd_settings complete = settings ? *settings : qd_default_settings(system);
    QD_TRY(qd_settings_complete(&complete, error));
    qd_arena scratch = {0};
    qd_status status = QD_OK;
    if (qd_system_model(system))
        describe_model(qd_system_model(system), &complete, &scratch, parallelism);
    else
        status = describe_system(system, &complete, &scratch, parallelism, error);
    if (status == QD_OK && scratch.exhausted)
        status = qd_out_of_memory(error);
    qd_arena_free(&scratch);
    return status;
}
