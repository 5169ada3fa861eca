/* A few lines that tell a person what happened in a replay. The report has the rest. */
#pragma once

#include <stdio.h>

#include "tools/sim/replay/inputs.h"

/* The snapshot must have SNAPSHOT_ECMP. The caller checks `out` for errors. */
void summary_print(const struct replay_result *result, const struct inputs *inputs,
                   const json_t *report, const char *folder, FILE *out);

/* Its lines about what was behind the drops, and about notices. `events` are the report's. */
void summary_print_events(const struct snapshot *snapshot, const json_t *events, FILE *out);

/* Its lines about credits, lanes and port counters. */
void summary_print_infiniband(const struct replay_result *result, FILE *out);
