#include "check/agreement.h"

#include "check/distributions.h"
#include "instance/elements.h"
#include "system/selection.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Round-off gathers as a random walk, of about this share of a column's terms a step, with a margin
 * for its being biased. It is taken to lie between these bounds. */
#define ROUND_OFF_A_STEP (64 * DBL_EPSILON)
#define LEAST_ROUND_OFF 1e-13
#define MOST_ROUND_OFF 1e-11

/* Runs have parted once they differ by this share of a range. It is well short of what unrelated
 * values differ by. */
#define PARTED 0.3

/* A range that tighter tolerances cut by this factor was mostly error. */
#define VANISHING 3

/* Two runs place an event at slightly different times, and a row may fall between. That is no
 * disagreement if both jump this near to the row: as a share of the time from one jump of the
 * column to the next, and never less than a share of the run that covers the round-off of times. */
#define SHARE_OF_GAP 0.25
#define LEAST_SHIFT 1e-9

/* Of a jump between two rows: by how much the column may move in the rows on either side. */
#define STEADY_SHARE 0.1

enum {
    COARSE,
    FINE,
    SIDES
};

/* What one run has done in one column. */
typedef struct jumps {
    double last_time, last_size;
    double gap;    /* between the last two */
    double travel; /* their sizes, added up */
} jumps;

typedef struct column {
    jumps sides[SIDES];
    /* A disagreement at a row, which a jump of each run by the deadline would excuse. */
    double suspicion, suspected_after, deadline, step;
    bool has_jumped[SIDES];
    double landing; /* where one run has gone by that row, while the other has stayed; or NaN */
    bool is_whole;  /* an Integer or a Boolean, which must go through the same values */
} column;

typedef struct side {
    qd_spool_reader rows, jumps;
    uint64_t jumps_left;
    qd_jump next;
    bool has_next;
} side;

typedef struct comparison {
    const qd_criterion *criterion;
    qd_agreement *outcome;
    side sides[SIDES];
    column *columns;
    double *weights;     /* by column: the inverse of what a difference is relative to */
    double last_row;     /* its time */
    double *last_values; /* the finer run's there */
    bool has_landing;    /* some column, at that row */
    double longest_shift;
} comparison;

static bool read_kind(qd_spool_reader *reader, qd_record_kind kind, qd_record *record) {
    while (qd_spool_read(reader, record))
        if (record->kind == kind)
            return true;
    return false;
}

static void fetch_jump(side *run) {
    qd_record record;
    run->has_next = run->jumps_left > 0 && read_kind(&run->jumps, QD_JUMP, &record);
    if (!run->has_next)
        return;
    run->next = *(const qd_jump *)record.content;
    run->jumps_left--;
}

/* ---- What differences are relative to ---- */

static double range_of(qd_span span) {
    return qd_max(span.high - span.low, 0);
}

static double magnitude_of(qd_span span) {
    return qd_max(qd_max(-span.low, span.high), 0);
}

static double scale_of(const comparison *self, const qd_course runs[SIDES], size_t c,
                       const qd_array_ranges *array) {
    qd_span span = runs[FINE].spans[c];
    double range = range_of(span), magnitude = magnitude_of(span);
    double terms = qd_max(magnitude, runs[FINE].term_sizes[c]);
    double round_off =
        qd_min(LEAST_ROUND_OFF + ROUND_OFF_A_STEP * sqrt((double)runs[FINE].steps), MOST_ROUND_OFF);
    bool is_vanishing = range <= self->criterion->constancy * terms &&
                        VANISHING * range <= range_of(runs[COARSE].spans[c]);
    if (is_vanishing || range <= round_off * terms)
        range = terms;
    return qd_element_range(array, range, magnitude);
}

/* Tolerances are fitted to the states, but not to a column in which they cancel. Where they exceed
 * what is asked of it, a run is right only by luck, and the coarser may be the better. The two must
 * then agree to the accuracy itself. */
static double weight_of(const qd_criterion *criterion, const qd_course *fine, size_t c,
                        double scale) {
    double accuracy = criterion->layout->settings->accuracy;
    double cancelled = fine->term_sizes[c] - magnitude_of(fine->spans[c]);
    bool is_resolved = criterion->rtol * cancelled <= accuracy * scale;
    return qd_min((is_resolved ? 1 : qd_max(criterion->difference / accuracy, 1)) / scale, DBL_MAX);
}

static void weigh_columns(comparison *self, const qd_course runs[SIDES]) {
    const qd_layout *layout = self->criterion->layout;
    for (size_t i = 0, first = 0; qd_selection_at(layout, i); i++) {
        const qd_selection *selection = qd_selection_at(layout, i);
        size_t end = first + selection->count;
        qd_array_ranges array = {0};
        for (size_t c = first; c < end; c++)
            array.widest = qd_max(range_of(runs[FINE].spans[c]), array.widest);
        for (size_t c = first; c < end; c++)
            qd_note_tail(&array, range_of(runs[FINE].spans[c]));
        for (size_t c = first; c < end; c++) {
            self->weights[c] =
                weight_of(self->criterion, &runs[FINE], c, scale_of(self, runs, c, &array));
            self->columns[c].landing = self->last_values[c] = NAN;
            self->columns[c].is_whole = selection->variable->type != QD_REAL;
            for (int s = 0; s < SIDES; s++)
                self->columns[c].sides[s] = (jumps){.last_time = -INFINITY, .gap = INFINITY};
        }
        first = end;
    }
}

/* ---- Differences ---- */

/* A difference beyond the range says no more than one that spans it. */
static void note_difference(comparison *self, size_t c, double difference, double after) {
    qd_agreement *outcome = self->outcome;
    if (qd_min(difference, 1) > outcome->difference) {
        outcome->difference = qd_min(difference, 1);
        outcome->worst_column = c;
    }
    double accuracy = self->criterion->layout->settings->accuracy;
    if (difference > qd_min(accuracy, self->criterion->difference))
        outcome->near_until = qd_min(after, outcome->near_until);
    if (difference > qd_min(QD_TIGHTENING * accuracy, PARTED))
        outcome->related_until = qd_min(after, outcome->related_until);
    if (difference > self->criterion->difference &&
        (outcome->holds || after < outcome->holds_until)) {
        outcome->holds = false;
        outcome->holds_until = after;
        outcome->failing_column = c;
    }
}

static void confirm_suspicion(comparison *self, size_t c) {
    column *it = &self->columns[c];
    if (it->suspicion > 0)
        note_difference(self, c, it->suspicion, it->suspected_after);
    it->suspicion = 0;
}

static void excuse_by_jump(column *it, int s) {
    it->has_jumped[s] |= 2 * it->sides[s].last_size >= it->step;
    if (it->has_jumped[COARSE] && it->has_jumped[FINE])
        it->suspicion = 0;
}

static void take_jumps(comparison *self, int s, double until) {
    for (side *run = &self->sides[s]; run->has_next && run->next.time <= until; fetch_jump(run)) {
        const qd_jump *jump = &run->next;
        column *it = &self->columns[jump->column];
        jumps *own = &it->sides[s];
        double size = fabs(jump->after - jump->before);
        *own = (jumps){jump->time, size, jump->time - own->last_time, own->travel + size};
        if (it->suspicion > 0 && jump->time <= it->deadline)
            excuse_by_jump(it, s);
    }
}

static void suspect(comparison *self, size_t c, double time, double step, double difference) {
    column *it = &self->columns[c];
    if (it->suspicion > 0 && time <= it->deadline)
        return;
    confirm_suspicion(self, c);
    const qd_settings *settings = self->criterion->layout->settings;
    const jumps *first = &it->sides[it->sides[FINE].last_time > it->sides[COARSE].last_time];
    double shift = qd_max(qd_min(SHARE_OF_GAP * first->gap, self->longest_shift),
                          LEAST_SHIFT * (settings->stop - settings->start));
    it->suspicion = difference;
    it->suspected_after = self->last_row;
    it->deadline = time + shift;
    it->step = step;
    it->has_jumped[COARSE] = it->has_jumped[FINE] = false;
    for (int s = 0; s < SIDES; s++)
        if (it->sides[s].last_time >= time - shift)
            excuse_by_jump(it, s);
}

/* A column may jump without an event, as an angle does that wraps around. Only the rows then show
 * that one run has jumped just before a row, and the other just after. */
static void note_landing(comparison *self, size_t c, double coarse, double fine) {
    double last = self->last_values[c], leeway = STEADY_SHARE * fabs(coarse - fine);
    self->columns[c].landing = fabs(coarse - last) < leeway ? fine
                               : fabs(fine - last) < leeway ? coarse
                                                            : NAN;
    self->has_landing = true;
}

static void excuse_by_landings(comparison *self, double time, const double *coarse,
                               const double *fine) {
    for (size_t c = 0; c < self->criterion->layout->column_count; c++) {
        column *it = &self->columns[c];
        double miss = qd_max(fabs(coarse[c] - it->landing), fabs(fine[c] - it->landing));
        if (!it->is_whole && time - self->last_row <= self->longest_shift &&
            miss < STEADY_SHARE * it->step)
            it->suspicion = 0;
        it->landing = NAN;
    }
    self->has_landing = false;
}

static void compare_row(comparison *self, double time, const double *coarse, const double *fine) {
    size_t count = self->criterion->layout->column_count;
    if (self->has_landing)
        excuse_by_landings(self, time, coarse, fine);
    for (size_t c = 0; c < count; c++) {
        double step = fabs(coarse[c] - fine[c]), difference = step * self->weights[c];
        if (difference > PARTED && self->columns[c].suspicion == 0)
            note_landing(self, c, coarse[c], fine[c]);
        if (difference > self->criterion->difference)
            suspect(self, c, time, step, difference);
        else if (difference > self->outcome->difference)
            note_difference(self, c, difference, self->last_row);
    }
    memcpy(self->last_values, fine, count * sizeof *fine);
}

static void compare_travels(comparison *self, double time) {
    const qd_layout *layout = self->criterion->layout;
    for (size_t i = 0, first = 0; i < layout->selection_count; i++) {
        size_t end = first + layout->selections[i].count;
        for (size_t c = first; c < end && self->columns[first].is_whole; c++) {
            const jumps *sides = self->columns[c].sides;
            if (sides[COARSE].travel != sides[FINE].travel)
                /* A jump of at least three quarters of the difference can excuse it. */
                suspect(self, c, time, 1.5 * fabs(sides[COARSE].travel - sides[FINE].travel), 1);
        }
        first = end;
    }
}

/* The jump that would excuse a row near the end may lie beyond it. */
static void conclude(comparison *self) {
    for (int s = 0; s < SIDES; s++)
        take_jumps(self, s, self->last_row + self->longest_shift);
    for (size_t c = 0; c < self->criterion->layout->column_count; c++) {
        const column *it = &self->columns[c];
        if (it->deadline < self->last_row || !(it->has_jumped[COARSE] || it->has_jumped[FINE]))
            confirm_suspicion(self, c);
    }
    if (self->outcome->holds)
        self->outcome->holds_until = self->last_row;
}

static void compare_rows(comparison *self) {
    qd_record coarse, fine;
    for (int s = 0; s < SIDES; s++)
        fetch_jump(&self->sides[s]);
    while (read_kind(&self->sides[COARSE].rows, QD_ROW, &coarse) &&
           read_kind(&self->sides[FINE].rows, QD_ROW, &fine) &&
           qd_record_time(&fine) <= self->criterion->until) {
        double time = qd_record_time(&fine);
        for (int s = 0; s < SIDES; s++)
            take_jumps(self, s, time);
        compare_row(self, time, (const double *)coarse.content + 1,
                    (const double *)fine.content + 1);
        compare_travels(self, time);
        self->last_row = time;
    }
    conclude(self);
}

static void note_distance(void *context, size_t c, double distance, double after) {
    comparison *self = context;
    if (distance > 0)
        note_difference(self, c, isinf(distance) ? 1 : distance * self->weights[c], after);
}

static qd_status compare_individuals(comparison *self, const qd_course runs[SIDES],
                                     qd_error *error) {
    qd_distribution_test test = {self->criterion->layout, {runs[COARSE].spool, runs[FINE].spool},
                                 self->last_row,          self->longest_shift,
                                 note_distance,           self};
    return test.layout->prototype_count > 0 ? qd_compare_distributions(&test, error) : QD_OK;
}

qd_status qd_measure_agreement(qd_course coarse, qd_course fine, const qd_criterion *criterion,
                               qd_agreement *agreement, qd_error *error) {
    const qd_course runs[SIDES] = {coarse, fine};
    const qd_settings *settings = criterion->layout->settings;
    size_t count = qd_count_all_columns(criterion->layout);
    *agreement = (qd_agreement){.near_until = INFINITY, .related_until = INFINITY, .holds = true};
    comparison self = {.criterion = criterion,
                       .outcome = agreement,
                       .columns = calloc(count + 1, sizeof(column)),
                       .weights = calloc(count + 1, sizeof(double)),
                       .last_values = calloc(count + 1, sizeof(double)),
                       .last_row = settings->start,
                       .longest_shift = criterion->difference * (settings->stop - settings->start)};
    for (int s = 0; s < SIDES; s++)
        self.sides[s] = (side){.rows.spool = runs[s].spool,
                               .jumps.spool = runs[s].spool,
                               .jumps_left = runs[s].jump_count};
    qd_status status = QD_OK;
    if (self.columns && self.weights && self.last_values) {
        weigh_columns(&self, runs);
        compare_rows(&self);
        status = compare_individuals(&self, runs, error);
    } else {
        status = qd_out_of_memory(error);
    }
    for (int s = 0; s < SIDES; s++) {
        status = qd_spool_close(&self.sides[s].rows, status, error);
        status = qd_spool_close(&self.sides[s].jumps, status, error);
    }
    free(self.columns);
    free(self.weights);
    free(self.last_values);
    return status;
}
