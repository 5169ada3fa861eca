/*
 * The InfiniBand link layer of a NIC's port: lanes, credit and arbitration. A port's classes are
 * service levels here, so a new SL-to-VL table moves nothing.
 *
 * The host takes each packet as its last bit comes, so its buffers never fill.
 */
#pragma once

#include "pipeline/infiniband/arbiter.h"
#include "pipeline/infiniband/credit.h"
#include "pipeline/nic/state.h"

struct credit_wait {
    uint64_t time_ps;
    double symbols;
};

/* Every mask here is of lanes. */
struct nic_link {
    bool is_up;      /* physically. The port's own `up` says that it is active too. */
    uint16_t served; /* by the arbiter */
    uint16_t owed;   /* an update */
    uint16_t full_blocks;
    uint16_t lid;
    uint8_t repeats_left;
    const struct lid_book *book;
    uint64_t repeat_ps;
    uint64_t period_ps;
    uint64_t waits_from_ps;  /* for credit, with the wire idle; or NEVER_PS */
    struct credit_wait wait; /* before that */

    struct nic_lane {
        struct credit credit;
        uint64_t update_ps; /* none goes before this */
        uint64_t update_gap_ps;
    } lanes[MAX_DATA_LANES];

    struct arbiter arbiter;
    struct link_counters counters;
    struct link_params params;
};

/* Brings the link in line with its params and the wire's speed. */
void lanes_configure(struct nic *nic, struct nic_port *port);

/* Skips initialisation, as a switch does at the start of virtual time. */
void lanes_start_full(struct nic_link *link);

/* A link that goes down forgets its credit. One that comes up calls for it. */
void lanes_set_link(struct nic *nic, struct nic_link *link, bool up);

/* When the port can next start a packet, or NEVER_PS. It must follow every change. */
uint64_t lanes_review(const struct nic *nic, struct nic_port *port);

/* The packet to start now, with its credit charged; or NULL. */
struct packet *lanes_take_packet(struct nic *nic, struct nic_port *port);

/* Does the credit's part for whatever has come. True if that was a flow-control packet. */
bool lanes_hear(struct nic *nic, const struct packet *packet);

/* Up to now. */
struct credit_wait lanes_wait(const struct nic *nic, const struct nic_port *port);
