/* The inside of a group. Only the network's thread touches it. */
#pragma once

#include "tools/sim/fabric/network/state.h"
#include "tools/sim/fabric/reduction/group.h"
#include "tools/sim/fabric/reduction/vectors.h"

/* The tag of a group's notes. */
enum group_news {
    GROUP_HAS_ENDED,
    GROUP_MAY_BE_BROKEN,
};

/* A host in one plane, and its NIC's owner there. */
struct seat {
    struct planting *planting;
    uint32_t place;
};

/* A tree that is in its plane's switches and hosts. It has a run of each collective's pieces. */
struct planting {
    struct group *group;
    struct tree tree;
    unsigned plane;
    uint32_t number;
    uint64_t first_piece;
    uint64_t first_sequence;
    uint64_t end_sequence;
    struct seat *seats; /* by place */

    /* What the hosts should receive, worked out once for all of them. */
    uint64_t *expected_sequences; /* by slot, plus one */
    uint8_t *expected;
    uint8_t *room;
};

struct group {
    struct group *next;
    struct network *network;
    const struct job_spec *spec;
    struct traffic *traffic;
    group_ended *ended;
    void *owner;
    struct random random;
    struct group_outcome outcome;

    struct planting plantings[MAX_PLANES];
    unsigned planting_count;

    struct collective collective;
    bool is_running;
    uint64_t awaited_seats;
    uint64_t latest_ps;     /* at which one of them was done */
    uint64_t earlier_bytes; /* outcome.received_bytes before this collective */
};

struct groups {
    struct group *first;
    uint32_t planted_count; /* ever */
    uint32_t tree_counts[]; /* by end */
};

/* planting.c. The first takes a planting with its group, tree and plane. */
bool planting_set(struct planting *planting, struct error *error);
void planting_begin(struct planting *planting, uint64_t first_piece, uint64_t count,
                    uint64_t now_ps);

/* Both add its counters to its group's. The second takes it out of the switches and hosts. */
void planting_tally(const struct planting *planting);
void planting_pull(struct planting *planting);
void planting_free(struct planting *planting);

/* group.c. Only the first failure is kept. */
__attribute__((format(printf, 3, 4))) void group_fail(struct group *group, uint64_t now_ps,
                                                      const char *format, ...);
void group_note_done(struct group *group, uint64_t now_ps);
