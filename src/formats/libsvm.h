/* LIBSVM's sparse format: a line is a label, then INDEX:VALUE pairs. Comments after # and a
 * ranking's qid are skipped. */
#ifndef PA_FORMATS_LIBSVM_H
#define PA_FORMATS_LIBSVM_H

#include "io/lines.h"
#include "kernels/vector.h"
#include "table/cell.h"

/* Tells from the coming lines, which stay unread. */
pullarm_status pa_libsvm_recognise(pa_lines *lines, bool *recognised);

/* Appends the next line's features to `rows`, under their indices as written, and gives its label,
 * whose text is NULL past the last line. */
pullarm_status pa_libsvm_next(pa_lines *lines, pa_rows *rows, pa_cell *label);

#endif
