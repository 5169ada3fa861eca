/* What the rest of the pipeline calls in the InfiniBand mode. */
#pragma once

#include "pipeline/buffer/amount.h"
#include "pipeline/state.h"

/* As pipeline_receive. */
void infiniband_receive(struct pipeline *pipeline, struct packet **packets, unsigned count);

/* Does what the ports have due, up to and at that moment. */
void infiniband_run(struct pipeline *pipeline, uint64_t until_ps);

/* A link that link_review will start, or NULL. Once link_close has been called, free() frees it. */
struct link *link_create(uint64_t now_ps);

/* Drops what the port could not send under its `next` params, which are NULL if it is to go. */
void link_close(struct pipeline *pipeline, struct port *port, const struct port_params *next);

/* Brings the port in line with a new plan, or with its link having gone down or come up. */
void link_review(struct pipeline *pipeline, struct port *port);

void link_renumber(struct link *link, const uint16_t *new_ports);
void link_keep_times_near(struct port *port, uint64_t now_ps);
void link_clear_watermarks(struct link *link);

/* Returns how many packets the port has queued. */
uint64_t link_copy(const struct port *port, uint64_t now_ps, struct link_snapshot *copy);

/* For a crew. Other workers need to know this much of a lane, to choose among ports. */
amount_t link_lane_depth(const struct link *link, unsigned lane);
amount_t link_lane_condition(const struct link *link, unsigned lane);
void link_set_lane(struct link *link, unsigned lane, amount_t depth, amount_t condition);

/* Takes a packet that another worker has admitted, or room that it has freed. */
void link_take_mailed(struct pipeline *pipeline, struct packet *packet);
void link_take_release(struct pipeline *pipeline, uint16_t port, unsigned lane, uint32_t amount);
