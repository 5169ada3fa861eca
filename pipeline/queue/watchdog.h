/*
 * The PFC watchdog. A queue is in a storm from when pauses have kept a ready packet from leaving
 * for the detection time, until no pause for it has come for the restoration time.
 */
#pragma once

#include "pipeline/state.h"

/* Notes that a pause has come for these queues, whether or not they obey it. */
void watchdog_hear(struct port *port, uint8_t queues, uint64_t now_ps);

/* Takes the queues that pauses ask to hold now, and returns those that are to obey. */
uint8_t watchdog_filter(struct port *port, uint8_t queues, uint64_t now_ps);

/* Lowers `next_ps` to when it may next have something to do. */
void watchdog_hasten(const struct port *port, uint64_t *next_ps);

/* Finds and ends storms. Returns whether any began or ended, which changes who obeys. */
bool watchdog_run(struct pipeline *pipeline, struct port *port);

/* Drops all that the queue holds. */
void watchdog_discard(struct pipeline *pipeline, struct port *port, unsigned queue);

/* Brings the port in line with a new plan, or with its link having gone down. */
void watchdog_review(struct pipeline *pipeline, struct port *port);

void watchdog_keep_times_near(struct watchdog *watchdog, uint64_t now_ps);
