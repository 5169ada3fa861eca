/*
 * The inside of a network. Only its thread touches it.
 *
 * Time moves in steps that are no longer than the shortest cable. Nothing that a node does in a
 * step reaches another before the next, so each can run the whole step alone, and in any order.
 */
#pragma once

#include <sys/queue.h>

#include "pipeline/base/wire.h"
#include "pipeline/packet/noise.h"
#include "tools/sim/arena.h"
#include "tools/sim/fabric/network.h"
#include "tools/sim/fabric/network/calendar.h"

#define NO_TIME_PS UINT64_MAX

/* What a frame needs of the direction that leaves one end. */
struct outlet {
    uint64_t delay_ps;
    uint64_t busy_bytes; /* since its speed was last set */
    uint32_t peer_node;
    uint16_t peer_port;
    bool is_tapped;
    uint8_t mode;  /* enum mode */
    bool is_plain; /* up, untapped and without bit errors */
    struct wire wire;
};

/* The rest. */
struct outlet_history {
    uint64_t busy_ps;     /* at earlier speeds */
    uint64_t up_since_ps; /* what left before this is lost; NO_TIME_PS while it is down */
    struct noise noise;   /* toward a host; a switch has its own */
    uint64_t struck_bits; /* by that */
    uint64_t struck_frames;
};

/* A host or a switch. It is its NIC's or its pipeline's context. */
struct station {
    struct network *network;
    struct outlet *outlets;
    union {
        struct nic *nic;
        struct pipeline *pipeline;
    };
    uint64_t wake_ps;     /* the latest that was put on the wheel, until it comes */
    uint64_t far_wake_ps; /* likewise, beyond the wheel */
    uint32_t task_mark;   /* while a step's tasks are sorted: how many it has, and then where */
    uint16_t port_count;
    bool is_active; /* likewise */
    bool has_had_link_down;
    bool needs_plan;
};

/* A frame or a post that a node takes in this step. */
struct task {
    struct entry entry;
    uint32_t rank; /* among those of one moment */
};

struct connection {
    LIST_ENTRY(connection) next;
    void *owner;
    struct traffic *traffic;
    uint32_t number;
    uint32_t source;
    uint32_t destination;
    uint32_t waiting_posts;
    bool reads;
    bool is_closed;
};

struct post {
    struct connection *connection;
    uint64_t bytes;
    uint32_t tag;
    uint32_t order;
};

enum note_kind {
    NOTE_DELIVERED,
    NOTE_FAILED,
    NOTE_ALARM,
    NOTE_GROUP,
};

/* What the client is told at the end of a step. */
struct note {
    uint64_t time_ps;
    void *subject; /* a connection, an alarm's owner or a group */
    uint32_t order;
    uint32_t tag;
    enum note_kind kind;
};

/* An array that grows, and is used again in each step. */
#define GROWING(type)   \
    struct {            \
        type *items;    \
        uint32_t count; \
        uint32_t room;  \
    }

struct job_state {
    uint64_t draws;
    uint32_t series_room;
};

struct known_link {
    uint64_t speed_bps;
    bool up;
};

struct chosen_links {
    uint32_t *ends;
    uint32_t count;
};

struct network {
    const struct fabric_spec *spec;
    struct topology *topology;
    struct routing *routing;
    uint64_t needed_bytes;
    struct arena *arena;
    struct station *stations;
    struct outlet *outlets;           /* by end */
    struct outlet_history *histories; /* likewise */
    struct plan **plans;              /* by node, as is the next */
    struct pipeline **switches;
    uint32_t host_count;
    uint32_t station_count; /* that have been made */

    uint64_t now_ps;      /* where the step begins */
    uint64_t step_end_ps; /* where the next does */
    uint64_t told_ps;     /* of the last note */
    GROWING(struct entry) entries;
    GROWING(struct task) tasks; /* the same, sorted */
    GROWING(struct note) notes;
    uint32_t *active_nodes;
    uint32_t active_count;

    const struct network_client *client;
    struct network_tap tap;
    struct error *error;
    bool has_failed; /* and `error` says why */
    bool is_stopped;

    uint64_t packet_hops;
    uint64_t link_drops[DROP_REASON_COUNT];

    LIST_HEAD(, connection) open_connections;
    LIST_HEAD(, connection) closed_connections; /* until the step ends, and no post waits */
    uint32_t connection_count;                  /* ever */
    uint32_t post_count;                        /* likewise */
    struct traffic *traffics;
    struct job_state *job_states;
    uint64_t interval_ps;

    struct chosen_links *event_links; /* as spec->events */
    uint32_t applied_events;
    uint32_t converged_events;
    struct known_link *known_links; /* by end: as the routes have them */

    struct lid_book *books; /* InfiniBand: by plane. A node's number is its address. */
    struct groups *groups;  /* NULL unless some job reduces in the network */

    struct deadlock_finder *finder; /* or in InfiniBand, the next */
    struct credit_finder *credit_finder;
    struct deadlock_step *cycle;

    struct calendar calendar;
};

void network_fail_for_memory(struct network *network);

/* Makes room for one more, or fails the network. */
bool network_grow(struct network *network, void *items, uint32_t *room, size_t item_bytes);

#define HAS_ROOM(network, array)              \
    (USUALLY((array).count < (array).room) || \
     network_grow(network, &(array).items, &(array).room, sizeof(*(array).items)))

HOT_INLINE void network_schedule(struct network *network, struct entry entry)
{
    if (RARELY(!calendar_add(&network->calendar, entry)))
        network_fail_for_memory(network);
}

static inline bool runs_infiniband(const struct network *network)
{
    return network->spec->mode == MODE_INFINIBAND;
}

/* As its NIC and its peers' know it. */
static inline uint32_t host_address(const struct network *network, uint32_t host)
{
    return runs_infiniband(network) ? host : network->topology->nodes[host].address;
}

static inline uint32_t end_of_outlet(const struct network *network, const struct outlet *outlet)
{
    return (uint32_t)(outlet - network->outlets);
}
