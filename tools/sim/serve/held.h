/*
 * A fabric that is held open, and whose jobs can run many times. One thread at a time uses it: the
 * server's, or during a run, the runner's.
 */
#pragma once

#include "control/protocol/message.h"
#include "tools/sim/fabric/simulation.h"

/* What a run leaves to be asked for. */
struct held_outcome {
    struct payload json;
    struct payload summary;
    struct error verdict; /* STATUS_OK if every job finished */
};

struct held_fabric {
    struct fabric_spec *spec;
    struct fabric_spec later_spec; /* without the events that only say how links start */
    struct simulation simulation;
    struct subnets *subnets; /* the routing's; NULL in Ethernet */
    bool is_prepared;
    struct held_outcome outcome; /* of the last run */
};

/* Takes the spec. Close it also after a failure. */
bool held_open(struct held_fabric *held, struct fabric_spec *spec,
               const struct warning_sink *warnings, struct error *error);
void held_close(struct held_fabric *held);

/* Runs the jobs by the tables as they are, and adds their traffic to the ports' counters. */
void held_run(struct held_fabric *held);

/* `links` is as for link_choice_parse. Built-in managers have done their part when it returns. */
bool held_set_links(struct held_fabric *held, const char *links, bool up, uint32_t *count,
                    struct error *error);

/* Whether a manager has made active every link that it can reach, in each plane. */
bool held_is_up(const struct held_fabric *held);
