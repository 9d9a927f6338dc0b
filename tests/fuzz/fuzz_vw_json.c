/* Vowpal Wabbit's logs as JSON and DSJSON: a policy is trained on one, and then scored on it. */
#include "evaluating.h"

void fuzz(const char *bytes, size_t length) {
    const char *log = fuzz_file("log.json", bytes, length);
    const char *saved = fuzz_path("saved.policy");
    if (evaluates("{policies: [random, lin_ucb], log_format: json, vw_features: 12}", log, saved,
                  true))
        evaluates("{policies: [\"always:1\"], vw_features: 4}", log, saved, false);
}
