/* Explicit Runge-Kutta pairs with dense output: Tsitouras's of 2011, and those of Dormand and
 * Prince as in Hairer, Norsett and Wanner, Solving Ordinary Differential Equations I, chapter II.
 */
#ifndef QD_SOLVERS_TABLEAUS_H
#define QD_SOLVERS_TABLEAUS_H

enum {
    QD_FIFTH_ORDER_LAST = 6,
    QD_EIGHTH_ORDER_LAST = 12,
    QD_MAX_STAGES = 16
};

typedef struct qd_tableau {
    int order;  /* the power of the step's length with which its estimated error grows */
    int last;   /* the stage at the step's result; the one before it is at the same time */
    int stages; /* with those that only dense output needs */
    double c[QD_MAX_STAGES], a[QD_MAX_STAGES][QD_MAX_STAGES];
    double error[QD_MAX_STAGES];
    double coarse_error[QD_MAX_STAGES]; /* a second estimate, or zeros */
    int dense_rows;
    double dense[4][QD_MAX_STAGES]; /* what dense output adds to the cubic through the ends */
    double stable_length;           /* for x' = -x */
} qd_tableau;

extern const qd_tableau qd_tsit5_tableau, qd_dopri5_tableau, qd_dop853_tableau;

#endif
