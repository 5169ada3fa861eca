/*
 * An all-reduce over two binary trees, each with half of the array. A chunk goes up once it has
 * come from every child, and from the root back down. The hosts inside one tree are leaves of the
 * other, so all send about alike. In a reduce nothing comes down, and the second root hands its
 * half to rank 0. A message's step is its chunk.
 */
#include <stdlib.h>

#include "tools/sim/fabric/jobs/job.h"

/* A message's course is its tree, with or without this. */
#define COURSE_DOWN TREE_COUNT

/* Rank 0 is above the rest, which are numbered in order: odd ranks are leaves. */
static uint32_t first_tree_parent(uint32_t rank, uint32_t count)
{
    uint32_t lowest_bit = rank & -rank;
    bool is_left_child = !(rank & lowest_bit << 1);

    return is_left_child && rank + lowest_bit < count ? rank + lowest_bit : rank - lowest_bit;
}

/* The second tree is the mirror image of the first, or for an odd count, the first moved by one. */
static uint32_t rank_in(unsigned tree, uint32_t rank, uint32_t count)
{
    if (tree == 0)
        return rank;
    return count % 2 ? (rank + 1) % count : count - 1 - rank;
}

static bool prepare(struct job *job, const struct topology *topology, struct error *error)
{
    uint32_t count = job->rank_count;

    (void)topology;
    for (unsigned tree = 0; tree < TREE_COUNT; tree++) {
        struct tree_place *places = calloc(count, sizeof(*places));

        if (!places)
            return FAIL_NO_MEMORY(error);
        job->trees[tree] = places;
        places[rank_in(tree, 0, count)].parent = NO_RANK;
        for (uint32_t index = 1; index < count; index++) {
            uint32_t rank = rank_in(tree, index, count);
            uint32_t parent = rank_in(tree, first_tree_parent(index, count), count);

            places[rank].parent = parent;
            places[parent].children[places[parent].child_count++] = rank;
        }
    }
    return true;
}

static bool has_reduce(const struct job_spec *spec)
{
    for (uint32_t index = 0; index < job_phase_count(spec); index++)
        if (job_phase(spec, index).pattern == PATTERN_REDUCE)
            return true;
    return false;
}

static unsigned peers(const struct job *job, uint32_t rank, uint32_t hosts[MAX_PEERS])
{
    unsigned count = 0;

    for (unsigned tree = 0; tree < TREE_COUNT; tree++) {
        const struct tree_place *place = &job->trees[tree][rank];

        if (place->parent != NO_RANK)
            hosts[count++] = job_host(job, place->parent);
        else if (rank && has_reduce(job->spec))
            hosts[count++] = job_host(job, 0);
        for (unsigned child = 0; child < place->child_count; child++)
            hosts[count++] = job_host(job, place->children[child]);
    }
    return count;
}

static uint64_t chunks_per_tree(const struct job *job)
{
    return chunks_in(part_bytes(job->phase.size_bytes, TREE_COUNT, 0), job->spec->chunk_bytes);
}

static bool pass_on(struct job *job, uint32_t rank, struct message message, uint64_t now_ps,
                    struct error *error)
{
    const struct tree_place *place = &job->trees[message.course % TREE_COUNT][rank];

    if (!(message.course & COURSE_DOWN) && place->parent != NO_RANK) {
        message.to_rank = place->parent;
        return rank_send(job, rank, message, now_ps, error);
    }
    message.course |= COURSE_DOWN;
    if (job->phase.pattern == PATTERN_REDUCE) {
        message.to_rank = 0;
        return !rank || rank_send(job, rank, message, now_ps, error);
    }
    for (unsigned child = 0; child < place->child_count; child++) {
        message.to_rank = place->children[child];
        if (!rank_send(job, rank, message, now_ps, error))
            return false;
    }
    return true;
}

static bool begin_at_leaf(struct job *job, unsigned tree, uint32_t rank, uint64_t now_ps,
                          struct error *error)
{
    uint64_t left_bytes = part_bytes(job->phase.size_bytes, TREE_COUNT, tree);
    struct message message = {.course = (uint8_t)tree};

    for (; left_bytes; left_bytes -= message.bytes, message.step++) {
        message.bytes = left_bytes < job->spec->chunk_bytes ? left_bytes : job->spec->chunk_bytes;
        if (!pass_on(job, rank, message, now_ps, error))
            return false;
    }
    return true;
}

static bool begin(struct job *job, uint64_t now_ps, struct error *error)
{
    free(job->heard_children);
    job->heard_children = calloc((size_t)TREE_COUNT * job->rank_count, chunks_per_tree(job));
    if (!job->heard_children)
        return FAIL_NO_MEMORY(error);
    for (uint32_t rank = 0; rank < job->rank_count; rank++)
        for (unsigned tree = 0; tree < TREE_COUNT; tree++)
            if (!job->trees[tree][rank].child_count &&
                !begin_at_leaf(job, tree, rank, now_ps, error))
                return false;
    return true;
}

static bool delivered(struct job *job, const struct message *message, uint64_t now_ps,
                      struct error *error)
{
    uint32_t rank = message->to_rank;

    if (!(message->course & COURSE_DOWN)) {
        size_t row = (size_t)message->course * job->rank_count + rank;
        uint8_t *heard = &job->heard_children[row * chunks_per_tree(job) + message->step];

        if (++*heard < job->trees[message->course][rank].child_count)
            return true;
    }
    return pass_on(job, rank, *message, now_ps, error);
}

const struct exchange tree_exchange = {
    .prepare = prepare, .peers = peers, .begin = begin, .delivered = delivered};
