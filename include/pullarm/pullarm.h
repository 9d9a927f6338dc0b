/* All of pullarm's public API. */
#ifndef PULLARM_PULLARM_H
#define PULLARM_PULLARM_H

/* In libpullarm-core, which needs only libc, libm, pthreads and utf8proc: */
#include "pullarm/base.h"
#include "pullarm/context.h"
#include "pullarm/flow.h"
#include "pullarm/flow_custom.h"
#include "pullarm/flow_sampler.h"
#include "pullarm/policy.h"
#include "pullarm/record.h"
#include "pullarm/table.h"
#include "pullarm/value.h"

/* In libpullarm, which holds the core too: */
#include "pullarm/custom.h"
#include "pullarm/dataset.h"
#include "pullarm/evaluate.h"
#include "pullarm/experiment.h"
#include "pullarm/flow_jobs.h"
#include "pullarm/text.h"

#endif
