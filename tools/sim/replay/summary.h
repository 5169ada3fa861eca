/* A few lines that tell a person what happened in a replay. The report has the rest. */
#pragma once

#include <stdio.h>

#include "tools/sim/replay/replay.h"

/* The snapshot must have SNAPSHOT_ECMP. The caller checks `out` for errors. */
void summary_print(const struct replay_result *result, const char *folder, FILE *out);

/* Its lines about credits, lanes and port counters. */
void summary_print_infiniband(const struct replay_result *result, FILE *out);
