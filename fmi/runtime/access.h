/* The functions that get and set variables of one type, as both versions have them. */
#ifndef QD_FMI_RUNTIME_ACCESS_H
#define QD_FMI_RUNTIME_ACCESS_H

#include "runtime/slave.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot take them */

/* Version 3 has a count of values too, which for scalars is that of the references. */
#define QD_FMI_ACCESS(getter, setter, c_type, type)                                                \
    QD_FMI_EXPORT qd_fmi_status getter(qd_slave *self, const qd_fmi_reference *references,         \
                                       size_t count, c_type *values) {                             \
        for (size_t i = 0; i < count; i++) {                                                       \
            double value = 0;                                                                      \
            if (qd_slave_get(self, type, references[i], &value) != QD_FMI_OK)                      \
                return QD_FMI_ERROR;                                                               \
            if (type == QD_INTEGER && !(value >= INT32_MIN && value <= INT32_MAX))                 \
                return qd_slave_refuse(self, "%.17g does not fit an Integer of 32 bits", value);   \
            values[i] = (c_type)value;                                                             \
        }                                                                                          \
        return QD_FMI_OK;                                                                          \
    }                                                                                              \
                                                                                                   \
    QD_FMI_EXPORT qd_fmi_status setter(qd_slave *self, const qd_fmi_reference *references,         \
                                       size_t count, const c_type *values) {                       \
        for (size_t i = 0; i < count; i++)                                                         \
            if (qd_slave_set(self, type, references[i],                                            \
                             type == QD_BOOLEAN ? values[i] != 0 : values[i]) != QD_FMI_OK)        \
                return QD_FMI_ERROR;                                                               \
        return QD_FMI_OK;                                                                          \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

/* For a type of which there are no variables. Importers ask for none of them all the same. */
#define QD_FMI_NO_VARIABLES(function)                                                              \
    QD_FMI_EXPORT qd_fmi_status function(qd_slave *self, const qd_fmi_reference *references,       \
                                         size_t count) {                                           \
        (void)references;                                                                          \
        return count == 0 ? QD_FMI_OK : qd_slave_refuse(self, "no variable is for " #function);    \
    }

#endif
