/* A figure as a gnuplot script, data included, that draws on standard output. */
#ifndef QD_IO_PLOT_SCRIPT_H
#define QD_IO_PLOT_SCRIPT_H

#include "plot/figure.h"

typedef enum qd_medium {
    QD_PNG,
    QD_SVG,
    QD_PDF,
    QD_GIF,
    QD_CHARACTERS,
} qd_medium;

/* Whether the size that is asked for leaves each panel a few lines. */
bool qd_has_room(const qd_figure *figure);

/* `columns` is the width of the terminal, for QD_CHARACTERS. */
void qd_write_script(const qd_figure *figure, qd_medium medium, int columns, FILE *script);

#endif
