/* IPv4 and IPv6 routing. Each of these takes the frame's packet. */
#pragma once

#include "pipeline/ethernet/frame.h"

/* For STAGE_ROUTE. */
void router_forward(struct pipeline *pipeline, struct frame *frame);

/* For STAGE_EXCEPTION. */
void router_take_exception(struct pipeline *pipeline, struct frame *frame);

struct member;

/* The last step of router_forward, for a frame whose next hop has been chosen. */
void router_send_by_member(struct pipeline *pipeline, const struct frame *frame,
                           struct member *member);
