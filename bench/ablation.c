/* `pullarm run --json` with one of auto's constants taken away, for bench/ablation.py.
 *
 *     bench-ablation                  lists the constants, each with its value and what replaces it
 *     bench-ablation NAME SETTINGS    runs without that one; any other NAME leaves all as they are
 */
#include "models/tuning.h"
#include "pullarm/pullarm.h"

#include <stdio.h>
#include <string.h>

static const struct constant {
    const char *name;
    double *value, removed;
} constants[] = {
#define ROW(name, value, removed) {#name, &pa_tuned.name, removed},
    PA_TUNING(ROW){0}};

int main(int count, char **arguments) {
    for (const struct constant *c = constants; c->name; c++)
        if (count != 3)
            printf("%s %g %g\n", c->name, *c->value, c->removed);
        else if (strcmp(c->name, arguments[1]) == 0)
            *c->value = c->removed;
    if (count != 3)
        return 0;
    pullarm_value *settings = NULL;
    pullarm_results *results = NULL;
    char *json = NULL;
    const bool failed = pullarm_value_parse(arguments[2], &settings) ||
                        pullarm_run(settings, NULL, NULL, &results) ||
                        pullarm_results_status(results) || pullarm_results_json(results, &json);
    fputs(failed ? pullarm_last_error() : json, failed ? stderr : stdout);
    pullarm_free(json);
    pullarm_results_destroy(results);
    pullarm_value_destroy(settings);
    return failed;
}
