/* The implicit equations of an initialization, solved by KINSOL with exact, sparse Jacobians. */
#include "analysis/newton.h"

#include <float.h>
#include <kinsol/kinsol.h>
#include <math.h>
#include <nvector/nvector_serial.h>
#include <stdlib.h>
#include <sunlinsol/sunlinsol_klu.h>

enum {
    AMD_ORDERING = 0
};

static const double round_off = 1e-10;

typedef struct solver {
    const qd_workspace *work;
    const qd_step *steps, *end;
    uint32_t *unknowns; /* their cells */
    sunindextype size;
    bool is_linear; /* one factorization then does, and a second step mends its round-off */
    SUNContext context;
    N_Vector guess, solution, unknown_scales, residual_scales;
    SUNMatrix matrix;
    SUNLinearSolver klu;
    void *kinsol;
} solver;

/* A bound on the terms that are added up, since their size sets that of the round-off. */
static double size_of_summands(const qd_workspace *work, const qd_step *step) {
    const qd_pattern *pattern = qd_pattern_of(work->formulas, step->formula);
    double *sizes = work->terms + pattern->term_count;
    for (uint32_t i = 0; i < pattern->term_count; i++) {
        const uint32_t *in = pattern->terms[i].inputs;
        switch (pattern->terms[i].op) {
        case QD_OP_NO_EVENT:
        case QD_OP_NEGATE: sizes[i] = sizes[in[0]]; break;
        case QD_OP_ADD:
        case QD_OP_SUBTRACT: sizes[i] = sizes[in[0]] + sizes[in[1]]; break;
        case QD_OP_MULTIPLY: sizes[i] = sizes[in[0]] * sizes[in[1]]; break;
        case QD_OP_DIVIDE: sizes[i] = sizes[in[0]] / fabs(work->terms[in[1]]); break;
        case QD_OP_IF: sizes[i] = sizes[in[work->terms[in[0]] != 0 ? 1 : 2]]; break;
        default: sizes[i] = fabs(work->terms[i]);
        }
    }
    return sizes[pattern->term_count - 1];
}

bool qd_step_holds(const qd_workspace *work, const qd_step *step) {
    double residual = qd_step_value(work, step);
    return isfinite(residual) && fabs(residual) <= round_off * size_of_summands(work, step);
}

static void store(const solver *s, N_Vector unknowns) {
    for (sunindextype i = 0; i < s->size; i++)
        s->work->cells[s->unknowns[i]] = NV_Ith_S(unknowns, i);
}

static int evaluate_residuals(N_Vector unknowns, N_Vector residuals, void *context) {
    const solver *s = context;
    store(s, unknowns);
    double *residual = NV_DATA_S(residuals);
    for (const qd_step *step = s->steps; step < s->end; step++)
        if (step->kind == QD_STEP_RESIDUAL && !isfinite(*residual++ = qd_step_value(s->work, step)))
            return 1;
    return 0;
}

static int evaluate_slopes(N_Vector unknowns, N_Vector residuals, SUNMatrix matrix, void *context,
                           N_Vector spare, N_Vector other_spare) {
    (void)residuals, (void)spare, (void)other_spare;
    const solver *s = context;
    store(s, unknowns);
    sunindextype *starts = SM_INDEXPTRS_S(matrix), count = 0;
    for (const qd_step *step = s->steps; step < s->end; step++) {
        if (step->kind == QD_STEP_RESIDUAL) {
            *starts++ = count;
            continue;
        }
        SM_INDEXVALS_S(matrix)[count] = (sunindextype)step->target;
        if (!isfinite(SM_DATA_S(matrix)[count++] = qd_step_value(s->work, step)))
            return 1;
    }
    *starts = count;
    return 0;
}

static bool create(solver *s) {
#if SUNDIALS_VERSION_MAJOR >= 7
    if (SUNContext_Create(SUN_COMM_NULL, &s->context) || SUNContext_ClearErrHandlers(s->context))
        return false;
#else
    if (SUNContext_Create(NULL, &s->context))
        return false;
#endif
    N_Vector *vectors[] = {&s->guess, &s->solution, &s->unknown_scales, &s->residual_scales};
    for (size_t i = 0; i < QD_COUNT(vectors); i++)
        if (!(*vectors[i] = N_VNew_Serial(s->size, s->context)))
            return false;
    s->matrix =
        SUNSparseMatrix(s->size, s->size, (sunindextype)(s->end - s->steps), CSR_MAT, s->context);
    s->klu = s->matrix ? SUNLinSol_KLU(s->guess, s->matrix, s->context) : NULL;
    s->kinsol = s->klu ? KINCreate(s->context) : NULL;
#if SUNDIALS_VERSION_MAJOR < 7
    if (s->kinsol)
        KINSetErrFile(s->kinsol, NULL);
#endif
    /* It goes on until the steps vanish; whether that is a solution is judged here. */
    return s->kinsol && !SUNLinSol_KLUSetOrdering(s->klu, AMD_ORDERING) &&
           !KINInit(s->kinsol, evaluate_residuals, s->guess) && !KINSetUserData(s->kinsol, s) &&
           !KINSetLinearSolver(s->kinsol, s->klu, s->matrix) &&
           !KINSetJacFn(s->kinsol, evaluate_slopes) &&
           !KINSetMaxSetupCalls(s->kinsol, s->is_linear ? 10 : 1) &&
           !KINSetFuncNormTol(s->kinsol, DBL_MIN) && !KINSetScaledStepTol(s->kinsol, 1e-14) &&
           !KINSetMaxNewtonStep(s->kinsol, 1e100) &&
           !KINSetNumMaxIters(s->kinsol, s->is_linear ? 2 : 1000) &&
           !KINSetNoResMon(s->kinsol, true);
}

static void destroy(solver *s) {
    KINFree(&s->kinsol);
    SUNLinSolFree(s->klu);
    SUNMatDestroy(s->matrix);
    N_VDestroy(s->guess);
    N_VDestroy(s->solution);
    N_VDestroy(s->unknown_scales);
    N_VDestroy(s->residual_scales);
    if (s->context)
        SUNContext_Free(&s->context);
    free(s->unknowns);
}

/* Scales each residual by its steepest slope, so that units do not steer the line search. */
static void scale_residuals(const solver *s) {
    store(s, s->solution);
    double *scale = NV_DATA_S(s->residual_scales);
    for (const qd_step *step = s->steps; step < s->end; scale++) {
        double steepest = 0;
        while (++step < s->end && step->kind == QD_STEP_SLOPE)
            steepest = fmax(steepest, fabs(qd_step_value(s->work, step)));
        *scale = isnormal(steepest) ? 1 / steepest : 1;
    }
}

/* An unknown that should be zero is left with the round-off of the others. */
static bool is_solved(const solver *s) {
    scale_residuals(s);
    double noise = 1e3 * DBL_EPSILON * N_VMaxNorm(s->solution) + 1e-30;
    const double *scale = NV_DATA_S(s->residual_scales);
    for (const qd_step *step = s->steps; step < s->end; step++) {
        if (step->kind != QD_STEP_RESIDUAL)
            continue;
        if (!qd_step_holds(s->work, step) &&
            !(fabs(qd_step_value(s->work, step)) * *scale <= noise))
            return false;
        scale++;
    }
    return true;
}

/* A guess of zero often lies where a slope vanishes or a function is undefined. */
static bool search(solver *s) {
    static const struct {
        double shift;
        int strategy;
    } attempts[] = {{0, KIN_LINESEARCH},  {0, KIN_NONE}, {1e-3, KIN_LINESEARCH},
                    {1, KIN_LINESEARCH},  {1, KIN_NONE}, {-1, KIN_LINESEARCH},
                    {100, KIN_LINESEARCH}};
    N_VConst(1, s->unknown_scales);
    for (size_t k = 0; k < QD_COUNT(attempts); k++) {
        /* Unevenly, as differences between unknowns may vanish too. */
        for (sunindextype i = 0; i < s->size; i++)
            NV_Ith_S(s->solution, i) =
                NV_Ith_S(s->guess, i) + attempts[k].shift * (1 + fmod(0.618 * (double)i, 1));
        scale_residuals(s);
        SUNLinSol_KLUReInit(s->klu, s->matrix, 0, SUNKLU_REINIT_PARTIAL);
        KINSol(s->kinsol, s->solution, attempts[k].strategy, s->unknown_scales, s->residual_scales);
        if (is_solved(s))
            return true;
    }
    store(s, s->guess);
    return false;
}

qd_status qd_solve_loop(const qd_workspace *work, const qd_step *loop) {
    solver s = {.work = work, .steps = loop + 1, .end = loop + 1 + loop->target};
    s.is_linear = qd_step_value(work, loop) != 0;
    s.unknowns = malloc(loop->target * sizeof *s.unknowns);
    for (const qd_step *step = s.steps; s.unknowns && step < s.end; step++)
        if (step->kind == QD_STEP_RESIDUAL)
            s.unknowns[s.size++] = step->target;
    qd_status status = QD_NO_MEMORY;
    if (s.unknowns && create(&s)) {
        for (sunindextype i = 0; i < s.size; i++) {
            double guess = work->cells[s.unknowns[i]];
            NV_Ith_S(s.guess, i) = isfinite(guess) ? guess : 0;
        }
        status = search(&s) ? QD_OK : QD_REFUSED;
    }
    destroy(&s);
    return status;
}
