#include "p4/tables/learner.h"

#include <stdlib.h>

#include "p4/tables/meter.h"

#define NS_PER_S UINT64_C(1000000000)

bool p4_learner_init(struct p4_learner *learner, const struct p4_table *table)
{
    uint32_t key_words = p4_words_of(table->key.bytes), bucket_count = 1;

    while (bucket_count < table->size)
        bucket_count *= 2;
    *learner = (struct p4_learner){
        .table = table,
        .key_words = key_words,
        .record_bytes =
            sizeof(struct p4_learned) + 8 * (key_words + p4_words_of(table->argument_bytes)),
        .buckets = calloc(bucket_count, sizeof(uint32_t)),
        .bucket_mask = bucket_count - 1,
    };
    learner->records = calloc((size_t)table->size + 1, learner->record_bytes);
    return learner->buckets && learner->records;
}

void p4_learner_free(struct p4_learner *learner)
{
    free(learner->records);
    free(learner->buckets);
    *learner = (struct p4_learner){0};
}

void p4_learner_set_time(struct p4_learner *learner, uint64_t now_ps)
{
    if (!learner->count)
        learner->clock_set_ps = now_ps;

    uint64_t elapsed_ns = p4_elapsed_ps(learner->clock_set_ps, now_ps) / PS_PER_NS;

    learner->clock_ns += elapsed_ns;
    learner->clock_set_ps += elapsed_ns * PS_PER_NS;
}

static uint32_t *bucket_of(const struct p4_learner *learner, const uint8_t *key)
{
    uint64_t hash = p4_hash(0, key, learner->key_words);

    return &learner->buckets[(hash ^ hash >> 32) & learner->bucket_mask];
}

static void disarm(struct p4_learner *learner, const struct p4_learned *entry)
{
    if (entry->older)
        p4_learned_at(learner, entry->older)->younger = entry->younger;
    else
        learner->queues[entry->timeout].oldest = entry->younger;
    if (entry->younger)
        p4_learned_at(learner, entry->younger)->older = entry->older;
    else
        learner->queues[entry->timeout].youngest = entry->older;
}

/* A timeout that the learner does not have is its first. */
static void arm(struct p4_learner *learner, uint32_t id, uint32_t timeout)
{
    struct p4_learned *entry = p4_learned_at(learner, id);

    entry->timeout = timeout < learner->table->timeout_count ? timeout : 0;
    entry->expiry_ns = learner->clock_ns + learner->table->timeouts_s[entry->timeout] * NS_PER_S;
    entry->older = learner->queues[entry->timeout].youngest;
    entry->younger = 0;
    if (entry->older)
        p4_learned_at(learner, entry->older)->younger = id;
    else
        learner->queues[entry->timeout].oldest = id;
    learner->queues[entry->timeout].youngest = id;
}

void p4_learner_remove(struct p4_learner *learner, uint32_t id)
{
    struct p4_learned *entry = p4_learned_at(learner, id);
    uint32_t *link = bucket_of(learner, (const uint8_t *)entry->words);

    while (*link != id)
        link = &p4_learned_at(learner, *link)->next;
    *link = entry->next;
    disarm(learner, entry);
    entry->is_live = false;
    entry->next = learner->first_free;
    learner->first_free = id;
    learner->count--;
}

static bool has_expired(const struct p4_learner *learner, uint32_t id)
{
    return p4_learned_at(learner, id)->expiry_ns <= learner->clock_ns;
}

uint32_t p4_learner_expire(struct p4_learner *learner, uint32_t most)
{
    uint32_t count = 0;

    for (uint32_t timeout = 0; timeout < learner->table->timeout_count; timeout++)
        for (uint32_t id;
             count < most && (id = learner->queues[timeout].oldest) && has_expired(learner, id);
             count++)
            p4_learner_remove(learner, id);
    learner->expired += count;
    return count;
}

uint32_t p4_learner_find(struct p4_learner *learner, const uint8_t *key)
{
    uint32_t id = *bucket_of(learner, key);

    while (id && !p4_key_is(p4_learned_at(learner, id)->words, key, learner->key_words))
        id = p4_learned_at(learner, id)->next;
    if (!id || !has_expired(learner, id))
        return id;
    p4_learner_remove(learner, id);
    learner->expired++;
    return 0;
}

/* Takes the place of an expired entry first, which keeps the memory in use small. */
static uint32_t insert(struct p4_learner *learner, const uint8_t *key)
{
    if (!learner->first_free)
        p4_learner_expire(learner, 1);
    if (learner->count == learner->table->size)
        return 0;

    uint32_t id = learner->first_free ? learner->first_free : ++learner->highest_id;
    uint32_t *bucket = bucket_of(learner, key);
    struct p4_learned *entry = p4_learned_at(learner, id);

    if (learner->first_free)
        learner->first_free = entry->next;
    memcpy(entry->words, key, 8 * (size_t)learner->key_words);
    entry->is_live = true;
    entry->next = *bucket;
    *bucket = id;
    learner->count++;
    return id;
}

uint32_t p4_learner_learn(struct p4_learner *learner, const uint8_t *key, uint32_t action,
                          const uint8_t *arguments, uint32_t argument_bytes, uint32_t timeout)
{
    uint32_t present = p4_learner_find(learner, key);
    uint32_t id = present ? present : insert(learner, key);

    if (!id) {
        learner->not_learned++;
        return 0;
    }

    struct p4_learned *entry = p4_learned_at(learner, id);
    uint8_t *payload = (uint8_t *)&entry->words[learner->key_words];

    if (present)
        disarm(learner, entry);
    arm(learner, id, timeout);
    entry->action = action;
    memset(payload, 0, learner->table->argument_bytes);
    if (argument_bytes)
        memcpy(payload, arguments, argument_bytes);
    learner->learned++;
    return present ? 0 : id;
}

void p4_learner_rearm(struct p4_learner *learner, const uint8_t *key, uint32_t timeout)
{
    uint32_t id = p4_learner_find(learner, key);

    if (!id)
        return;

    const struct p4_learned *entry = p4_learned_at(learner, id);

    disarm(learner, entry);
    arm(learner, id, timeout == P4_NONE ? entry->timeout : timeout);
}

void p4_learner_forget(struct p4_learner *learner, const uint8_t *key)
{
    uint32_t id = p4_learner_find(learner, key);

    if (!id)
        return;
    p4_learner_remove(learner, id);
    learner->forgotten++;
}
