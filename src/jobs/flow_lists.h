/* Lists of a flow spec that may be given as files. */
#ifndef PA_JOBS_FLOW_LISTS_H
#define PA_JOBS_FLOW_LISTS_H

#include "base/value.h"

/* Where a vocabulary or the data is the name of a file, puts the file's lines in its place. A
 * checkpoint then needs no other file. */
pullarm_status pa_flow_read_lists(pullarm_value *spec);

#endif
