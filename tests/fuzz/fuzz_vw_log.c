/* Vowpal Wabbit's --cb and --cb_adf text: a policy is trained on it, and then scored on it. */
#include "evaluating.h"

void fuzz(const char *bytes, size_t length) {
    const char *log = fuzz_file("log.vw", bytes, length);
    const char *saved = fuzz_path("saved.policy");
    if (evaluates("{policies: [random, lin_ucb], vw_features: 12}", log, saved, true))
        evaluates("{policies: [\"always:1\"], vw_features: 4}", log, saved, false);
    else
        evaluates("{policies: [random], log_format: cb_adf}", log, NULL, false);
}
