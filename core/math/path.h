#ifndef QD_MATH_PATH_H
#define QD_MATH_PATH_H

enum {
    QD_PATH_TERMS = 6
};

/* A quantity from `origin` on: it stays within `spread` of the sum of c[k] * (t - origin)^k.
 * One cache line. */
typedef struct qd_path {
    double c[QD_PATH_TERMS];
    double origin;
    double spread;
} qd_path;

#endif
