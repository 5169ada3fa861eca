/*
 * A table that packets fill, and whose entries expire. It holds exactly as many as its size, and
 * takes all its memory at the start. Its caller does the locking. Entries are named by ids from 1.
 */
#pragma once

#include "p4/tables/set.h"

struct p4_learned {
    uint64_t expiry_ns;
    uint32_t next;           /* in its bucket, or among the free */
    uint32_t older, younger; /* among those with its timeout */
    uint32_t timeout;
    uint32_t action;
    bool is_live;
    uint64_t words[]; /* the key, then the arguments */
};

struct p4_learner {
    const struct p4_table *table;
    uint32_t key_words, record_bytes;
    uint8_t *records;
    uint32_t *buckets;
    uint32_t bucket_mask;
    uint32_t highest_id, first_free, count;
    /* One timeout's entries expire in the order in which they were armed. */
    struct {
        uint32_t oldest, youngest;
    } queues[P4_MAX_TIMEOUTS];

    /* A clock of its own, which does not wrap however long a timeout is. */
    uint64_t clock_ns, clock_set_ps;

    uint64_t learned, not_learned, forgotten, expired;
};

/* False without memory, and then too it must be freed. */
bool p4_learner_init(struct p4_learner *learner, const struct p4_table *table);
void p4_learner_free(struct p4_learner *learner);

/* Call it before each of the next four. */
void p4_learner_set_time(struct p4_learner *learner, uint64_t now_ps);

/* 0 if the key is not there. */
uint32_t p4_learner_find(struct p4_learner *learner, const uint8_t *key);
/* Adds or replaces. Returns the id if the entry is new, else 0. */
uint32_t p4_learner_learn(struct p4_learner *learner, const uint8_t *key, uint32_t action,
                          const uint8_t *arguments, uint32_t argument_bytes, uint32_t timeout);
/* P4_NONE keeps the entry's timeout. */
void p4_learner_rearm(struct p4_learner *learner, const uint8_t *key, uint32_t timeout);
void p4_learner_forget(struct p4_learner *learner, const uint8_t *key);

/* Removes up to `most` entries whose time is up, and returns how many. */
uint32_t p4_learner_expire(struct p4_learner *learner, uint32_t most);
void p4_learner_remove(struct p4_learner *learner, uint32_t id);

static inline struct p4_learned *p4_learned_at(const struct p4_learner *learner, uint32_t id)
{
    return (struct p4_learned *)(learner->records + (size_t)(id - 1) * learner->record_bytes);
}
