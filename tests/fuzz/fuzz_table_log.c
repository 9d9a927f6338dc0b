/* A log that is a table: a policy is trained on it and scored on it, as are its own columns. */
#include "evaluating.h"

void fuzz(const char *bytes, size_t length) {
    const char *log = fuzz_file("log.csv", bytes, length);
    const char *saved = fuzz_path("saved.policy");
    if (!evaluates("{policies: [random, approx_lin_ucb], log_format: table}", log, saved, true))
        return;
    if (strstr(bytes, "pi_"))
        evaluates("{policies: [\"columns:pi_\"], log_format: table}", log, NULL, false);
    else if (strstr(bytes, "pick"))
        evaluates("{policies: [\"choice:pick\"], time: at, n_arms: 3}", log, NULL, false);
    else
        evaluates("{policies: [\"always:tea\"], log_format: table}", log, saved, false);
}
