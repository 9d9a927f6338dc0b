/* How runs are stored. A result folder has journals, runs/TIME-ID.runs, one for each time that a
 * process worked there, so that no two ever write to one file. A journal is a row of base/store.h
 * records: first the list of entries, then lists of notes, and the runs as they finish. Each record
 * has a checksum, so a run is either there whole or not there. Format 1 has no notes, and
 * before format 3 a run lacks its best single arm. */
#ifndef PA_EXPERIMENT_JOURNAL_H
#define PA_EXPERIMENT_JOURNAL_H

#include "base/file.h"
#include "base/store.h"
#include "experiment/results.h"

#include <pthread.h>

enum { PA_JOURNAL_FORMAT = 3 };

/* The body of a run's record. */
void pa_run_transfer(pa_run *run, pa_store *store);

typedef struct pa_journal {
    FILE *stream; /* NULL when results are not stored; adding and closing then do nothing */
    pthread_mutex_t lock;
    char path[PA_PATH_SIZE];
} pa_journal;

/* Starts a journal for these entries and notes. */
pullarm_status pa_journal_open(pa_journal *journal, const char *folder,
                               const pullarm_results *results);
/* Thread-safe. */
pullarm_status pa_journal_add(pa_journal *journal, const pa_run *run);
pullarm_status pa_journal_add_notes(pa_journal *journal, const pullarm_value *notes);
pullarm_status pa_journal_close(pa_journal *journal);

/* Writes a journal of all the runs, unless the folder has every one of them, and every note. */
pullarm_status pa_journal_store(const pullarm_results *results, const char *folder);

typedef enum pa_adoption {
    PA_KNOWN_ENTRIES, /* take runs only of entries that the results have already */
    PA_ALL_ENTRIES    /* take other entries too, unless newer ones have taken their place */
} pa_adoption;

/* Adds the runs and notes in a folder's journals, if it has any, to the results, and leaves them
 * sorted. */
pullarm_status pa_journals_read(const char *folder, pa_adoption adoption,
                                const pullarm_observer *observer, pullarm_results *results);

/* The same for the bytes of one journal, unsorted. */
pullarm_status pa_journal_parse(const char *bytes, size_t length, pullarm_results *results);

/* Says so if the runs come from builds that may round differently. */
void pa_note_mixed_builds(const pullarm_results *results, const pullarm_observer *observer);

#endif
