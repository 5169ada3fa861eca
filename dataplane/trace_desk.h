/* The dataplane's side of `swctl trace`. Only the main thread calls these. */
#pragma once

#include "control/protocol/request.h"
#include "dataplane/dataplane.h"

/* One real packet is traced at a time, and a new trace ends the last. Start with only `dataplane`.
 */
struct trace_desk {
    struct dataplane *dataplane;
    struct tracer *tracer; /* or NULL */
    struct frame_filter *filter;
    uint64_t number; /* of the latest trace */
};

/* Needed before the dataplane is destroyed. */
void trace_desk_clear(struct trace_desk *desk);

struct request_table trace_desk_requests(struct trace_desk *desk, const struct request_table *more);
