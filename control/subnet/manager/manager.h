/*
 * A subnet manager. It learns and sets everything by management datagrams, and like the pipeline
 * has no I/O or clock: its owner hands it MADs and the time, and asks when it next has something to
 * do. One thread owns it. The owner also sets IsSM on its node, for as long as it runs.
 */
#pragma once

#include <jansson.h>

#include "control/subnet/mad.h"
#include "control/subnet/manager/params.h"

/* As SMInfo numbers them. */
enum manager_state {
    MANAGER_NOT_ACTIVE,
    MANAGER_DISCOVERING,
    MANAGER_STANDBY,
    MANAGER_MASTER,
};

/* What a sweep found and did. */
struct sweep_record {
    const char *cause; /* "start", "trap", "timer", "takeover", "handover", "retry" or "change" */
    uint32_t switches;
    uint32_t adapters;
    uint32_t links;
    uint8_t engine;       /* enum routing_engine: the one that was used */
    const char *fallback; /* why it is not what was asked for, or NULL */
    uint64_t reads;
    uint64_t writes;
    uint64_t table_writes; /* of those, blocks of forwarding tables and groups of ports */
    uint64_t failures;     /* requests that were refused or never answered */
};

struct manager_link {
    void *context;
    unsigned window; /* how many requests may wait for their answers, up to MAX_MANAGER_WINDOW */

    /* It may lose the MAD, and may call manager_receive. */
    void (*send)(void *context, const struct mad *mad);

    /* Is told of each new state, and with `sweep` of the end of each sweep as master. */
    void (*tell)(void *context, enum manager_state state, const struct sweep_record *sweep);
};

#define MAX_MANAGER_WINDOW 16

struct manager;

/* Both sets of params must outlive their use. It starts to discover at its first advance. */
struct manager *manager_create(const struct manager_params *params,
                               const struct subnet_params *subnet, const struct manager_link *link,
                               struct error *error);
void manager_free(struct manager *manager);

struct given_tables {
    const void *context;
    uint16_t top_lid;

    /* Writes the entries that it has for a switch, up to `top_lid`, which may be higher. */
    void (*fill)(const void *context, uint64_t guid, uint8_t *ports, uint16_t top_lid);
};

/* Before its first advance. It then writes these whatever links there are, and keeps each LMC. */
void manager_give_tables(struct manager *manager, const struct given_tables *tables);

/* Keeps its state and its LIDs, and sweeps anew. */
void manager_set_params(struct manager *manager, const struct manager_params *params,
                        const struct subnet_params *subnet);

/*
 * Takes an answer, a trap, or a request for SMInfo, and returns whether it was one. It answers at
 * once, and leaves all else for the next advance.
 */
bool manager_receive(struct manager *manager, const struct mad *mad);

/* For when its own adapter's link has come or gone, of which no trap tells it. */
void manager_notice_link(struct manager *manager);

/* Does all that it can by now. Fails only for want of memory, and then tries again later. */
bool manager_advance(struct manager *manager, uint64_t now_ps, struct error *error);

/* Takes so much off every time that it holds, as its owner will off those that it gives. */
void manager_put_clock_back(struct manager *manager, uint64_t by_ps);

/* When it next has something to do, which is at once after some MADs; or false for never. */
bool manager_next_event(const struct manager *manager, uint64_t *when_ps);

enum manager_state manager_state(const struct manager *manager);
const char *manager_state_name(enum manager_state state);

/* Each adds fields to an object: its state and the nodes that it knows; those of a sweep. */
bool manager_describe(const struct manager *manager, json_t *object);
bool sweep_describe(const struct sweep_record *sweep, json_t *object);
