/* The flows that a host opens (flows.c), and those that it serves (serve.c). */
#pragma once

#include "tools/host/greeting.h"

bool flows_create(struct host *host, struct error *error);
void flows_free(struct host *host);
void flows_add_callbacks(struct nic_driver *driver);

/* Greets, posts and closes, as each of its own flows needs. */
void flows_tend(struct host *host);

/* Has its own flows close as they are. */
void flows_stop(struct host *host);

/* The first takes answers, and the second requests. */
void flows_hear(struct host *host, const struct greeting *answer);
void serve_hear(struct host *host, const struct greeting *request);

/* For both kinds. Leaving keeps the counters, and may be repeated. */
void flow_enter_nic(struct flow *flow);
void flow_leave_nic(struct flow *flow);
void flow_start(struct flow *flow);

/* What a sink said at the close. */
void flow_note_placed(struct flow *flow, uint64_t placed_bytes);

/* Whether it is about this flow, and no other with its number. */
static inline bool greeting_is_of(const struct greeting *greeting, const struct flow *flow)
{
    return greeting->params.number == flow->params.number &&
           greeting->params.peer_address == flow->params.peer_address &&
           greeting->params.first_psn == flow->params.first_psn;
}
