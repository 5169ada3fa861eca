/* Prometheus metrics, in its text format. docs/monitoring.md lists them; names never change. */
#pragma once

#include <stdio.h>

#include "control/view/timing.h"
#include "pipeline/snapshot.h"

#define METRICS_PARTS (SNAPSHOT_HISTOGRAMS | SNAPSHOT_ACLS)

struct metrics_source {
    const struct snapshot *snapshot; /* with METRICS_PARTS */
    const struct timing_report *timing;
    uint64_t uptime_s;
};

/* False if memory runs out. A failed write is left for the stream to tell of. */
bool metrics_write(const struct metrics_source *source, FILE *out);

/* What the control process adds, and can say without the dataplane. */
void metrics_write_health(bool has_dataplane, FILE *out);
