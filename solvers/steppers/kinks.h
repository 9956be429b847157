/* Where the series of a kink, as qd_solution_function gives it, turns negative. */
#ifndef QD_SOLVERS_KINKS_H
#define QD_SOLVERS_KINKS_H

/* Its first root in s, passed by as much as its error may move that; or an earlier point, from
 * which its last two terms leave the sign in doubt. It is 1 or more if there is neither up to 1, or
 * the series is no number. */
double qd_first_kink(const double *c);

#endif
