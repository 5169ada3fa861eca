/* The four ways to choose a member of an ECMP group. */
#include "pipeline/ethernet/ecmp.h"

#define REHASH_TRIES 32

/* Fragments go without ports, so that all of a packet's take one path. */
HOT_INLINE uint64_t flow_hash(const struct frame *frame, uint64_t seed)
{
    const struct headers *headers = &frame->headers;
    const uint8_t *ip = frame_l3(frame);
    uint64_t rest = 0, hash = hash_mix(seed, seed);

    if (USUALLY(!(headers->flags & HEADER_FRAGMENT)))
        rest = (uint64_t)headers->protocol << 32 |
               (headers->flags & HEADER_PORTS
                    ? load_be32(packet_data(frame->packet) + headers->l4_offset)
                    : 0);
    if (headers->ip_family == IP_V4)
        return hash_mix(hash_mix(load_be64(ip + IPV4_SOURCE_AT), hash) ^ rest, hash);
    for (unsigned at = IPV6_SOURCE_AT; at < IPV6_HEADER_BYTES; at += sizeof(uint64_t))
        rest = hash_mix(load_be64(ip + at) ^ rest, hash);
    return hash_mix(rest, hash);
}

/* A flow whose member is not in `state` hashes again, so that no other flow has to move. */
HOT_INLINE struct member *choose_by_hash(const struct pipeline *pipeline, struct ecmp *ecmp,
                                         const struct frame *frame, enum path_state state)
{
    uint64_t hash = flow_hash(frame, pipeline->global->hash_seed);
    uint32_t slot = 0;

    for (unsigned tries = 0; tries < REHASH_TRIES; tries++, hash = hash_mix(hash, tries)) {
        slot = scale_to((uint32_t)hash, ecmp->slot_count);
        if (USUALLY(ecmp->members[ecmp->slots[slot]].hop.state == state))
            return &ecmp->members[ecmp->slots[slot]];
    }
    for (unsigned step = 0; step < ecmp->member_count; step++) {
        struct member *member = &ecmp->members[(ecmp->slots[slot] + step) % ecmp->member_count];

        if (member->hop.state == state)
            return member;
    }
    return NULL;
}

NOT_INLINE struct member *choose_in_turn(struct ecmp *ecmp)
{
    for (;;) {
        struct member *member = &ecmp->members[ecmp->slots[ecmp->cursor]];

        ecmp->cursor = ecmp->cursor + 1 < ecmp->slot_count ? ecmp->cursor + 1 : 0;
        if (member->hop.state == PATH_UP)
            return member;
    }
}

__attribute__((noinline)) void ecmp_shuffle(struct ecmp *ecmp)
{
    struct random random = ecmp->random;
    uint32_t slot_count = ecmp->slot_count;

    for (uint16_t *round = ecmp->deck; round < ecmp->deck + ecmp->deck_count; round += slot_count) {
        for (uint32_t left = slot_count; left > 1; left--) {
            uint32_t drawn = random_below(&random, left);
            uint16_t index = round[drawn];

            round[drawn] = round[left - 1];
            round[left - 1] = index;
        }
    }
    ecmp->random = random;
    ecmp->cursor = ecmp->deck_count;
}

struct member *ecmp_improve_on(struct ecmp *ecmp, unsigned queue, struct member *dealt)
{
    unsigned dealt_grade = member_grade(dealt, queue), best_grade = dealt_grade;
    struct member *best = dealt;
    uint32_t best_weight = 0;

    for (unsigned index = 0; dealt_grade && index < ecmp->member_count; index++) {
        struct member *member = &ecmp->members[index];

        /* When all are full, one comparison each shows that none is better. */
        if (dealt_grade <= ADAPTIVE_THRESHOLD_COUNT && member->queues &&
            member->queues[queue].account.own.used[CELLS] >=
                member->thresholds_cells[dealt_grade - 1])
            continue;

        unsigned grade = member_grade(member, queue);

        if (grade >= dealt_grade || grade > best_grade)
            continue;
        best_weight = (grade < best_grade ? 0 : best_weight) + member->weight;
        best_grade = grade;
        if (random_below(&ecmp->random, best_weight) < member->weight)
            best = member;
    }
    return best;
}

HOT_INLINE struct member *choose_shortest(const struct pipeline *pipeline, struct ecmp *ecmp,
                                          const struct frame *frame)
{
    unsigned queue = pipeline->global->priorities[frame->packet->priority].queue;
    struct member *dealt = ecmp_deal(ecmp);

    return USUALLY(member_grade(dealt, queue) == 0) ? dealt : ecmp_improve_on(ecmp, queue, dealt);
}

NOT_INLINE struct member *choose_for_flowlet(const struct pipeline *pipeline, struct ecmp *ecmp,
                                             const struct frame *frame)
{
    uint64_t hash = flow_hash(frame, pipeline->global->hash_seed);
    struct flowlet *flowlet = &ecmp->flowlets[scale_to((uint32_t)hash, ecmp->flowlet_count)];

    if (!flowlet->member ||
        pipeline->now_ps - flowlet->seen_ps > pipeline->global->flowlet_gap_ps ||
        ecmp->members[flowlet->member - 1].hop.state != PATH_UP)
        flowlet->member = (uint32_t)(choose_shortest(pipeline, ecmp, frame) - ecmp->members) + 1;
    flowlet->seen_ps = pipeline->now_ps;
    return &ecmp->members[flowlet->member - 1];
}

NOT_INLINE struct member *choose_otherwise(const struct pipeline *pipeline, struct ecmp *ecmp,
                                           const struct frame *frame)
{
    bool hashed = ecmp->balance == BALANCE_HASH ||
                  !frame_is_eligible(pipeline->global, ecmp->eligible, frame);

    ecmp->not_eligible += hashed && ecmp->balance != BALANCE_HASH;
    if (ecmp->member_count == 1)
        return ecmp->members;
    if (RARELY(!ecmp->up_count)) {
        struct member *waiting = choose_by_hash(pipeline, ecmp, frame, PATH_UNRESOLVED);

        return waiting ? waiting : ecmp->members;
    }
    if (hashed)
        return choose_by_hash(pipeline, ecmp, frame, PATH_UP);
    return ecmp->balance == BALANCE_FLOWLET ? choose_for_flowlet(pipeline, ecmp, frame)
                                            : choose_in_turn(ecmp);
}

struct member *ecmp_choose(const struct pipeline *pipeline, struct ecmp *ecmp,
                           const struct frame *frame)
{
    if (ecmp_adapts(pipeline, ecmp, frame))
        return choose_shortest(pipeline, ecmp, frame);
    return choose_otherwise(pipeline, ecmp, frame);
}

const struct member *ecmp_guess(const struct pipeline *pipeline, const struct ecmp *ecmp,
                                const struct frame *frame, unsigned earlier)
{
    if (ecmp_adapts(pipeline, ecmp, frame))
        return &ecmp->members[ecmp->deck[earlier < ecmp->cursor ? ecmp->cursor - 1 - earlier : 0]];
    if (ecmp->balance == BALANCE_ROUND_ROBIN)
        return &ecmp->members[ecmp->slots[(ecmp->cursor + earlier) % ecmp->slot_count]];

    uint64_t hash = flow_hash(frame, pipeline->global->hash_seed);

    return &ecmp->members[ecmp->slots[scale_to((uint32_t)hash, ecmp->slot_count)]];
}
