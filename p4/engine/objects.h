/*
 * What outlives a packet: tables, learners, selectors, meters and registers. An engine keeps none
 * of it, and reaches it through these calls, one packet at a time and in the order of arrival.
 * Objects are named by their index in the spec.
 *
 * A key is laid out as `struct p4_key` says, with zeros up to a multiple of 8 bytes. Arguments are
 * laid out as the action's fields say. `now_ps` is the packet's arrival.
 */
#pragma once

#include "p4/spec/spec.h"

/* DPDK reads and writes every field as 8 bytes. */
#define P4_OVERREAD_BYTES 8

/* On a miss, the default action. */
struct p4_match {
    /* Never NULL, with P4_OVERREAD_BYTES after them. They last until the action ends. */
    const uint8_t *arguments;
    uint32_t action;   /* in the spec's actions */
    uint32_t entry_id; /* 0 on a miss, else from 1 to the table's size */
};

enum p4_color {
    P4_GREEN,
    P4_YELLOW,
    P4_RED
};

struct p4_objects {
    void *context;

    /* Of a table, with or without a key, or of a learner. */
    struct p4_match (*lookup)(void *context, uint32_t table, const uint8_t *key, uint64_t now_ps);

    /*
     * From an action that a lookup of `key` in the learner `table` chose. The timeout is an index
     * of the learner's timeouts_s, or for `rearm` P4_NONE to keep the entry's. There may be no
     * entry.
     */
    void (*learn)(void *context, uint32_t table, const uint8_t *key, uint32_t action,
                  const uint8_t *arguments, uint32_t timeout, uint64_t now_ps);
    void (*rearm)(void *context, uint32_t table, const uint8_t *key, uint32_t timeout,
                  uint64_t now_ps);
    void (*forget)(void *context, uint32_t table, const uint8_t *key);

    /* Gives a member. The group is whatever the program said. */
    uint32_t (*select)(void *context, uint32_t selector, uint64_t group, const uint8_t *key);

    /* The index is within the meter's size. */
    enum p4_color (*meter)(void *context, uint32_t meter, uint32_t index, uint32_t bytes,
                           enum p4_color color, uint64_t now_ps);

    /* Asked once, as the engine is made: the register's cells, which packets then read and write.
     */
    uint64_t *(*cells)(void *context, uint32_t register_index);
    bool cells_are_shared; /* with engines on other threads, so adding must be atomic */
};
