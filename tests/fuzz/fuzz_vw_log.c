/* Vowpal Wabbit's logs as text: a policy is trained on one, and then scored on it. */
#include "evaluating.h"

void fuzz(const char *bytes, size_t length) {
    const char *log = fuzz_file("log.vw", bytes, length);
    const char *saved = fuzz_path("saved.policy");
    if (evaluates("{policies: [random, lin_ucb], vw_features: 12}", log, saved, true))
        evaluates("{policies: [\"always:1\"], vw_features: 4}", log, saved, false);
    else
        evaluates(length % 2 ? "{policies: [random], log_format: cb_adf}"
                             : "{policies: [random], log_format: ccb}",
                  log, NULL, false);
}
