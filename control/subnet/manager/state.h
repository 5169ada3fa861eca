/* What the parts of the manager share. */
#pragma once

#include "control/subnet/manager/requests.h"
#include "control/subnet/manager/routes.h"

/* Each ends when all of its requests have been answered or given up. */
enum sweep_phase {
    PHASE_IDLE,
    PHASE_DISCOVER,
    PHASE_HAND_OVER,
    PHASE_TABLES,
    PHASE_ARM, /* and the groups of ports, which writing a table undoes */
    PHASE_ACTIVATE_SWITCHES,
    PHASE_ACTIVATE_ADAPTERS, /* last, so that the first packet finds its whole way open */
    PHASE_RECHECK,
};

struct manager {
    const struct manager_params *params;
    const struct subnet_params *subnet;
    struct manager_link link;
    struct given_tables given; /* all zeros unless it is given them */
    uint64_t now_ps;
    enum manager_state state;

    struct subnet_map map;
    uint32_t own_node; /* or NO_ITEM, until it has answered */
    struct requests requests;
    struct routing_outcome routing;

    enum sweep_phase phase;
    uint32_t next_node; /* to be written in this phase */
    struct sweep_record sweep;
    struct sweep_record last_sweep; /* that it finished as master */
    uint64_t sweep_count;
    uint64_t sweep_due_ps;
    const char *due_cause;
    unsigned troubled_sweeps; /* in a row */
    unsigned waits;           /* in a row, for a lesser master to hand over */

    /* A standby's. */
    uint32_t polled_node;
    uint64_t poll_due_ps;
    unsigned unanswered_polls;
};

/* manager.c. A sweep that is due sooner keeps its time and its cause. */
void manager_plan_sweep(struct manager *manager, uint64_t when_ps, const char *cause);
void manager_plan_retry(struct manager *manager);
/* Ends any sweep, and calls off all that was planned. */
void manager_enter(struct manager *manager, enum manager_state state);
/* So that the next sweep balances and writes everything anew. */
void manager_distrust_all(struct manager *manager);

/* discover.c */
bool discovery_start(struct manager *manager, struct error *error);

/* election.c. After a discovery, `may_write` says whether the sweep is to go on. */
bool election_hold(struct manager *manager, bool *may_write, struct error *error);
bool election_poll(struct manager *manager, struct error *error);
void election_answer(struct manager *manager, const struct mad *request);

/* These queue the requests of a phase for one present node. */
bool write_forwarding(struct manager *manager, uint32_t node, struct error *error);
bool write_groups(struct manager *manager, uint32_t node, struct error *error);
bool write_port_tables(struct manager *manager, uint32_t node, struct error *error);
bool arm_ports(struct manager *manager, uint32_t node, struct error *error);
bool activate_ports(struct manager *manager, uint32_t node, struct error *error);
bool recheck_links(struct manager *manager, uint32_t node, struct error *error);

/* write_tables.c. Queues a Set, whose failure clears its digest and marks its node. */
bool write_block(struct manager *manager, struct request *request, struct error *error);
/* Makes `digest` stand for these bytes, and returns whether it did not already. */
bool digest_renew(digest_t *digest, const void *bytes, size_t length);

/* The number by which a node knows one of its ports in the map. */
static inline uint8_t port_number(const struct map_node *node, unsigned port)
{
    return node->is_switch ? (uint8_t)port : node->own_port;
}

/* In place of routes_make. */
bool copy_given_tables(struct manager *manager, struct error *error);
