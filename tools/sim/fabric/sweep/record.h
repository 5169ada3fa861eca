/*
 * What one run of a sweep leaves: {"sweep_run", "fingerprint", "parts", "reason", "report"}. It is
 * the same from a child process and from another machine, and so the tables are too.
 */
#pragma once

#include <stdio.h>

#include "tools/sim/fabric/sweep/sweep.h"

/* Makes the run. One in which jobs do not finish has not failed: its record has the reason. */
bool record_make(const struct sweep_plan *plan, uint32_t run, FILE *out, struct error *error);

/* For a run that gave no report. NULL if memory runs out. */
json_t *record_of_error(const char *reason);

/* Says which run of the sweep it is of, or refuses it. */
bool record_identify(const struct sweep *sweep, const json_t *record, uint32_t *run,
                     struct error *error);
