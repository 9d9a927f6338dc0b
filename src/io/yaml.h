/* YAML files, and so JSON files, as values that remember their lines. */
#ifndef PA_IO_YAML_H
#define PA_IO_YAML_H

#include "base/value.h"

/* One document of at most 4 MB and 100,000 values, aliases written out. Anchors and `<<` merges
 * work; a key given twice is refused. An empty file is null. YAML 1.1's `no` and `1_000` stay
 * text, for pa_options_resolve to read by the option's type. */
pullarm_status pa_yaml_load(const char *path, pullarm_value **value);
/* Its messages name the line but no file. */
pullarm_status pa_yaml_parse(const char *text, size_t length, pullarm_value **value);

#endif
