#include "models/tuning.h"

#define VALUE(name, value, removed) .name = (value),
pa_tuning pa_tuned = {PA_TUNING(VALUE)};
