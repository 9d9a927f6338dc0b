/* The journals of a result folder, and all that is drawn from them. */
#include "base/store.h"
#include "fuzzing.h"
#include "pullarm/experiment.h"

enum { MOST_RECORDS = 16 };

/* Mends the checksum of each record whose length fits. */
static const char *write_journal(const char *bytes, size_t length) {
    pa_text journal = {0};
    uint64_t format;
    size_t size;
    for (size_t i = 0; i < MOST_RECORDS && (size = pa_store_peek(bytes, length, &format)); i++) {
        pa_text_append(&journal, fuzz_sealed(bytes, size), size);
        bytes += size;
        length -= size;
    }
    pa_text_append(&journal, bytes, length);
    fuzz_file("results/runs/first.runs", journal.data ? journal.data : "", journal.length);
    pa_text_free(&journal);
    return fuzz_path("results");
}

void fuzz(const char *bytes, size_t length) {
    const char *folder = write_journal(bytes, length);
    pullarm_results *results = NULL;
    if (!accepted(pullarm_results_load(&folder, 1, NULL, &results)))
        return;
    char *table = NULL;
    pullarm_value *description = NULL;
    (void)accepted(pullarm_results_status(results));
    fuzz_assert(accepted(pullarm_results_table(results, &table)));
    fuzz_assert(!strchr(table, '\x1b'));
    fuzz_assert(accepted(pullarm_results_describe(results, &description)));
    fuzz_assert(accepted(pullarm_results_publish(results, folder, NULL)));
    pullarm_value_destroy(description);
    pullarm_free(table);
    pullarm_results_destroy(results);
}
