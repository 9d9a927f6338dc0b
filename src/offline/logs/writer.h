/* Writes a run's decisions as a CSV file that `pullarm evaluate` reads without being told how. */
#ifndef PA_OFFLINE_LOGS_WRITER_H
#define PA_OFFLINE_LOGS_WRITER_H

#include "base/file.h"
#include "datasets/dataset.h"

typedef struct pa_log_writer {
    const pullarm_dataset *dataset;
    const pullarm_observer *observer;
    pa_atomic_file file;
    pa_text line;
    bool named;   /* the features are a table's columns */
    size_t width; /* otherwise: this many numbers, which go through `dense` */
    float *dense;
    uint8_t *taken; /* [arms] */
    size_t pages;
    bool explored; /* some decision was left to chance */
} pa_log_writer;

/* pa_log_writer_free must follow, whatever the status. */
pullarm_status pa_log_writer_open(pa_log_writer *writer, const char *path,
                                  const pullarm_dataset *dataset, size_t slots,
                                  const pullarm_observer *observer);
/* A witness of a game. A page is a row for each of its slots. */
pullarm_status pa_log_writer_see(void *writer, size_t index, const pa_row *row,
                                 const pullarm_choices *choice);
/* Until this succeeds there is no new file, and an earlier one stays whole. */
pullarm_status pa_log_writer_commit(pa_log_writer *writer);
void pa_log_writer_free(pa_log_writer *writer);

#endif
