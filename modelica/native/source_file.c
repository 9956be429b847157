#include "native/source_file.h"

#include "base/compiler.h"
#include "base/journal.h"

#include <stdlib.h>

/* prelude.h and the headers that it needs, put together by the build; and quick.h. */
static const char prelude[] = {
#include "prelude.inc"
};
static const char quick_prelude[] = {
#include "quick.inc"
};

static const char *const math_functions[] = {
    "pow(double, double)", "exp(double)",  "log(double)",  "sin(double)",   "cos(double)",
    "tan(double)",         "asin(double)", "acos(double)", "atan(double)",  "atan2(double, double)",
    "sinh(double)",        "cosh(double)", "tanh(double)", "log10(double)",
};

/* This C library has them for vectors too, so that they do not keep a loop scalar. */
#if defined __x86_64__ && __GLIBC__ == 2 && __GLIBC_MINOR__ >= 35
#define VECTOR_VARIANTS "__attribute__((simd(\"notinbranch\")))"
#else
#define VECTOR_VARIANTS ""
#endif

enum {
    MAX_BYTES_AT_O2 = 1 << 20, /* its time grows faster than the length of a function */
    CALL_BYTES = 100,          /* text that takes as long to run as an unoptimised call */
};

#define KERNEL "const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands, double t"
#define RATES "const qd_frame *frame, double t, const double *"

static const struct signature {
    const char *type, *parameters, *arguments;
} signatures[] = {
    [QD_RATES_FUNCTION] = {"void",
                           "const void *program, " RATES "restrict states, double *restrict rates",
                           "program, frame, t, states, rates"},
    [QD_BATCH_FUNCTION] = {"void", "const qd_batch *batch, " RATES "states, double *rates",
                           "batch, frame, t, states, rates"},
    [QD_VALUE_FUNCTION] = {"void", KERNEL ", double *results",
                           "kernel, frame, operands, t, results"},
    [QD_GRADIENT_FUNCTION] = {"void", KERNEL ", double *restrict results",
                              "kernel, frame, operands, t, results"},
    [QD_GAUGE_FUNCTION] = {"unsigned", KERNEL ", double *readings, double *result",
                           "kernel, frame, operands, t, readings, result"},
    [QD_GAUGE_RUN_FUNCTION] = {"unsigned",
                               "const qd_frame *frame, double t, const qd_gauge_run *run",
                               "frame, t, run"},
    [QD_DIAGONAL_FUNCTION] = {"double", KERNEL, "kernel, frame, operands, t"},
    [QD_QUANTIZED_FUNCTION] = {"void", KERNEL ", double span, qd_taylor *result",
                               "kernel, frame, operands, t, span, result"},
    [QD_EXACT_FUNCTION] = {"void", KERNEL ", double span, qd_taylor *result",
                           "kernel, frame, operands, t, span, result"},
    [QD_SOLUTION_FUNCTION] = {"void",
                              "const qd_frame *frame, double t, double span, const double *states, "
                              "double *restrict series",
                              "frame, t, span, states, series"},
};

static bool has_fused_multiply_add(void) {
#ifdef __x86_64__
    return __builtin_cpu_supports("fma");
#elif defined __FP_FAST_FMA
    return true;
#else
    return false;
#endif
}

/* Where code must not differ, the compiler is told no more of a function than that it is pure. It
 * would otherwise round a constant call itself, or join a sine and a cosine. */
static void start_file(qd_emitter *file, bool may_differ) {
    qd_put(file, "#define QD_HAS_FMA %d\n", !qd_has_journal() && has_fused_multiply_add());
    if (!may_differ)
        qd_put_text(file, "#define QD_NEVER_FUSES\n"
                          "#define __builtin_sin sin\n#define __builtin_cos cos\n");
    for (size_t i = 0; i < QD_COUNT(math_functions); i++)
        qd_put(file, "double %s %s;\n", math_functions[i],
               may_differ ? VECTOR_VARIANTS : "__attribute__((const))");
    qd_put_bytes(file, prelude, sizeof prelude);
}

static void put_head(qd_emitter *file, const qd_emitted_function *function, size_t name) {
    const struct signature *signature = &signatures[function->kind];
    qd_put(file, "static %s f%zu(%s) {\n", signature->type, name, signature->parameters);
}

static void put_body(qd_emitter *file, const qd_emitter *emitted,
                     const qd_emitted_function *function) {
    qd_put_text(file, "double *values = frame->values, start = frame->start;\n");
    qd_put_bytes(file, emitted->text.items + function->start, function->length);
    qd_put_text(file, "}\n");
}

static void put_table(qd_emitter *file, size_t count) {
    qd_put(file, "qd_any_function *qd_functions[] = {\n");
    for (size_t i = 0; i < count; i++)
        qd_put(file, "(qd_any_function *)f%zu,\n", i);
    qd_put(file, "};\n");
}

typedef qd_module *compile_function(const char *source, const char *const *flags, qd_error *error);

/* Frees the file. */
static qd_status load(qd_emitter *file, compile_function *compile, const char *const *flags,
                      qd_module **module, qd_any_function *const **table, qd_error *error) {
    qd_error failure = {QD_NO_MEMORY, "out of memory"};
    *module = file->graph.exhausted ? NULL : compile(file->text.items, flags, &failure);
    qd_emitter_free(file);
    if (!*module)
        return qd_fail(error, failure.status, "%s", failure.message);
    *table = qd_module_symbol(*module, "qd_functions");
    return *table ? QD_OK
                  : qd_fail(error, QD_IO_FAILED, "the C compiler hid the model's compiled code");
}

qd_status qd_load_optimized(const qd_emitter *emitted, qd_function_list functions, bool may_differ,
                            qd_module **module, qd_any_function *const **table, qd_error *error) {
    qd_emitter file = {0};
    start_file(&file, may_differ);
    for (size_t i = 0; i < functions.count; i++) {
        put_head(&file, &functions.items[i], i);
        put_body(&file, emitted, &functions.items[i]);
    }
    put_table(&file, functions.count);
    const char *const flags[] = {
        file.text.count <= MAX_BYTES_AT_O2 ? "-O2" : "-O1",
        "-w",
        "-fno-math-errno",
        "-fno-trapping-math",
        "-ftree-vectorize",
        "-fno-tree-slp-vectorize", /* wide loads of narrow stores stall */
        "-fno-stack-protector",
        "-fno-plt",
        "-nostartfiles",
        may_differ ? "-ffp-contract=fast" : "-ffp-contract=off",
        may_differ ? NULL : "-fno-builtin",
        NULL,
    };
    return load(&file, qd_compile_cached, flags, module, table, error);
}

static void put_metering(qd_emitter *file, const qd_emitted_function *function, size_t unit) {
    const struct signature *signature = &signatures[function->kind];
    bool is_void = strcmp(signature->type, "void") == 0;
    qd_put(file, "qd_any_function *better = qd_meter.optimized[%u];\n", function->number);
    qd_put(file, "if (better) { %s((kind%d *)better)(%s); %s}\n", is_void ? "" : "return ",
           function->kind, signature->arguments, is_void ? "return; " : "");
    qd_put(file, "QD_METER(%u, %zu, %zuULL%s);\n", function->number, unit,
           function->length + CALL_BYTES,
           function->kind == QD_BATCH_FUNCTION       ? " * batch->count"
           : function->kind == QD_GAUGE_RUN_FUNCTION ? " * run->count"
                                                     : "");
}

qd_status qd_load_quick(const qd_emitter *emitted, const qd_function_list *units, size_t unit_count,
                        qd_work_meter meter, qd_module **module, qd_any_function *const **table,
                        qd_error *error) {
    qd_emitter file = {0};
    qd_put_bytes(&file, quick_prelude, sizeof quick_prelude);
    start_file(&file, false);
    for (size_t i = 0; i < QD_COUNT(signatures); i++)
        qd_put(&file, "typedef %s kind%zu(%s);\n", signatures[i].type, i, signatures[i].parameters);
    qd_put(&file, "static qd_work_meter qd_meter;\nqd_work_meter *qd_meter_address = &qd_meter;\n");
    size_t count = 0;
    for (size_t unit = 0; unit < unit_count; unit++)
        for (size_t i = 0; i < units[unit].count; i++) {
            put_head(&file, &units[unit].items[i], count++);
            put_metering(&file, &units[unit].items[i], unit);
            put_body(&file, emitted, &units[unit].items[i]);
        }
    put_table(&file, count);
    const char *const flags[] = {QD_UNOPTIMIZED,      "-w",           "-fno-math-errno",
                                 "-ffp-contract=off", "-fno-builtin", NULL};
    QD_TRY(load(&file, qd_compile_private, flags, module, table, error));
    **(qd_work_meter **)qd_module_symbol(*module, "qd_meter_address") = meter;
    return QD_OK;
}
