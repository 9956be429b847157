/* The binary interface of FMI 2.0 and 3.0, as far as we use it. An instance is a pointer to void,
 * and a truth value is an int in version 2 and a bool in version 3. */
#ifndef QD_FMI_STANDARD_H
#define QD_FMI_STANDARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The folders of an archive's "binaries" that hold those for this machine. */
#if defined(__x86_64__)
#define QD_FMI2_PLATFORM "linux64"
#define QD_FMI3_PLATFORM "x86_64-linux"
#elif defined(__aarch64__)
#define QD_FMI2_PLATFORM "linux64"
#define QD_FMI3_PLATFORM "aarch64-linux"
#else
#define QD_FMI2_PLATFORM "linux64"
#define QD_FMI3_PLATFORM "riscv64-linux"
#endif

typedef enum qd_fmi_status {
    QD_FMI_OK,
    QD_FMI_WARNING,
    QD_FMI_DISCARD, /* no result for these arguments, but the instance is unharmed */
    QD_FMI_ERROR,
    QD_FMI_FATAL, /* no instance may be called again */
} qd_fmi_status;

typedef enum qd_fmi_interface {
    QD_MODEL_EXCHANGE,
    QD_CO_SIMULATION,
} qd_fmi_interface;

typedef uint32_t qd_fmi_reference;

/* What fmi2GetRealStatus() and its like are asked for. */
typedef enum qd_fmi2_question {
    QD_FMI2_LAST_SUCCESSFUL_TIME = 2,
    QD_FMI2_TERMINATED,
} qd_fmi2_question;

typedef struct qd_fmi2_callbacks {
    __attribute__((format(printf, 5, 6))) void (*log)(void *environment, const char *instance,
                                                      qd_fmi_status status, const char *category,
                                                      const char *format, ...);
    void *(*allocate)(size_t count, size_t size);
    void (*release)(void *memory);
    void (*step_finished)(void *environment, qd_fmi_status status);
    void *environment;
} qd_fmi2_callbacks;

typedef struct qd_fmi2_event_info {
    int needs_more, terminates, has_new_nominals, has_new_states, has_next_time;
    double next_time;
} qd_fmi2_event_info;

typedef void qd_fmi3_log(void *environment, qd_fmi_status status, const char *category,
                         const char *message);

#endif
