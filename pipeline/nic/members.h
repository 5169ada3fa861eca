/*
 * A NIC's membership of aggregation trees, in InfiniBand. A member takes turns on its port as a
 * path does. Unlike the NIC's other packets, its own hold all of their bytes.
 */
#pragma once

#include "pipeline/nic/nic.h"
#include "pipeline/reduction/segment.h"

struct member_params {
    uint32_t tree;
    uint32_t slot_count;
    uint32_t switch_address; /* in the lid_book */
    uint16_t partition;
    uint8_t level;
    uint8_t plane;
    uint64_t limit_bps; /* on the wire; 0 for none */

    /* The host. Asked again for a segment, it must give the same. */
    void *owner;
    struct segment_shape (*shape)(void *owner, uint64_t sequence);
    void (*fill)(void *owner, uint64_t sequence, uint8_t *data);

    /* Once for each segment, in any order. */
    void (*received)(void *owner, const struct segment *segment, const struct packet *packet,
                     uint64_t now_ps);

    /* It has every result, or has given up and does nothing more. */
    void (*ended)(void *owner, bool has_failed, uint64_t now_ps);
};

struct member_counters {
    uint64_t sent_bytes;   /* of data, each counted once */
    uint64_t sent_packets; /* with repeats */
    uint64_t resent_packets;
    uint64_t timeouts;
    uint64_t duplicate_packets;
};

/* These act as of the last time given. The tree must not be joined yet. False without memory. */
bool nic_join_tree(struct nic *nic, const struct member_params *params);
void nic_leave_tree(struct nic *nic, uint32_t tree);

/* Adds so many segments to a tree that it has joined, once all before them have their results. */
void nic_contribute(struct nic *nic, uint32_t tree, uint64_t count, uint64_t ready_ps);
struct member_counters nic_member_counters(const struct nic *nic, uint32_t tree);

/* For the rest of the NIC. A member's path has no channel. */
struct heard;
struct member;
struct path;

struct packet *member_take_turn(struct nic *nic, struct path *path);
bool member_hear(struct nic *nic, const struct heard *heard);
void member_free(struct member *member);
