/* What the fuzz targets share. */
#ifndef TESTS_FUZZ_FUZZING_H
#define TESTS_FUZZ_FUZZING_H

#include "support/testing.h"

/* Each target defines this. The bytes are followed by a zero that `length` leaves out. */
void fuzz(const char *bytes, size_t length);

/* Aborts, so that the input is kept, unless the condition holds. */
#define fuzz_assert(condition) ((condition) ? (void)0 : fuzz_abort(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_abort(const char *file, int line, const char *condition);

/* True if the call succeeded. A refusal must come with a new message that is safe to print. */
#define accepted(call) (fuzz_forget_error(), fuzz_accepted(call, __FILE__, __LINE__))
void fuzz_forget_error(void);
bool fuzz_accepted(pullarm_status status, const char *file, int line);

/* Writes the bytes to `name`, which may name folders, in a scratch folder that starts out empty for
 * each input. Returns the path, which lasts as long. */
const char *fuzz_file(const char *name, const void *bytes, size_t length);
/* Such a path, with nothing written. */
const char *fuzz_path(const char *name);

/* A copy of a stored file (base/store.h) with its length and checksum made right, so that changes
 * to it get past the frame. It lasts as long as the input. */
const char *fuzz_sealed(const char *bytes, size_t length);

/* An observer that cancels a job at its `reports`-th report of progress. */
const pullarm_observer *fuzz_observer(size_t reports);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

#endif
