/* PFC and link pause, sent and obeyed. */
#pragma once

#include "pipeline/state.h"

/* Pauses the sender of a group whose headroom has passed its threshold, or resumes it. */
void flow_control_set_group(struct pipeline *pipeline, struct port *port, unsigned group,
                            bool pause);
void flow_control_try_resume(struct pipeline *pipeline, struct port *port, unsigned group);

HOT_INLINE bool flow_control_has_frame(const struct port *port)
{
    return port->pausing.wanted != port->pausing.told || port->pausing.refresh_due;
}

/* The frame that tells the peer what is wanted now, or NULL if the driver had none to give. */
struct packet *flow_control_take_frame(struct pipeline *pipeline, struct port *port);

/* Takes a frame of type 0x8808. */
void flow_control_receive(struct pipeline *pipeline, struct port *port, struct packet *packet);

HOT_INLINE bool flow_control_has_timer(const struct port *port)
{
    return (port->pausing.told && !port->pausing.refresh_due) || port->paused.priorities ||
           port->paused.arriving || port->paused.storm || port->watchdog.stormed;
}

uint64_t flow_control_next_timer_ps(const struct port *port, uint64_t now_ps);
void flow_control_run_timers(struct pipeline *pipeline, struct port *port);

/* Brings the port in line with a new plan, or with its link having gone down or come up. */
void flow_control_review(struct pipeline *pipeline, struct port *port);

/* Adds the time since it was last wound to the `running` priorities. */
void pause_clock_wind(struct pause_clock *clock, uint8_t running, uint64_t now_ps);
