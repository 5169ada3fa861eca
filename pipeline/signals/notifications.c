#include "pipeline/signals/notifications.h"

#include <stdlib.h>

#include "pipeline/ethernet/ecmp.h"
#include "pipeline/signals/frames.h"

/* Two that hash alike share a slot: one is then forgotten early, or told late. */
#define SLOT_COUNT 4096

struct heard {
    uint64_t at_ps;
    uint32_t destination; /* the rest of its hash */
    uint16_t port;
    uint8_t grade;
};

static const struct ip_address all_routers = {.family = IP_V4, .bytes = {224, 0, 0, 2}};

HOT_INLINE uint64_t hash_of(uint8_t family, const uint8_t *address)
{
    if (family == IP_V4)
        return hash_mix(load_be32(address), IP_V4);
    return hash_mix(load_be64(address), hash_mix(load_be64(address + 8), IP_V6));
}

HOT_INLINE uint64_t destination_of(const struct frame *frame)
{
    uint8_t family = frame->headers.ip_family;

    return hash_of(family,
                   frame_l3(frame) + (family == IP_V4 ? IPV4_DESTINATION_AT : IPV6_DESTINATION_AT));
}

/* A destination's ports lie side by side, so they never share a slot, and share cache lines. */
HOT_INLINE uint32_t slot_of(uint64_t destination, uint16_t port)
{
    return (uint32_t)(destination + port) % SLOT_COUNT;
}

HOT_INLINE bool still_holds(const struct pipeline *pipeline, uint64_t heard_ps)
{
    return pipeline->now_ps - heard_ps < pipeline->global->signals.notification_hold_ps;
}

/*
 * Its queue's and its neighbor's together, whose word replaces the guess at a narrows. A member
 * that is of no use stays the worst.
 */
HOT_INLINE unsigned whole_grade(const struct pipeline *pipeline, const struct member *member,
                                unsigned queue, uint64_t destination)
{
    unsigned grade = member_grade(member, queue);

    if (RARELY(grade > ADAPTIVE_THRESHOLD_COUNT))
        return grade + ADAPTIVE_THRESHOLD_COUNT;

    const struct heard *heard =
        &pipeline->notifications.heard[slot_of(destination, member->hop.port)];

    return heard->destination == destination >> 32 && heard->port == member->hop.port &&
                   still_holds(pipeline, heard->at_ps)
               ? member_grade_at(member, member->queues[queue].account.own.used[CELLS]) +
                     heard->grade
               : grade;
}

/* The dealt member if none is better, else one of the best at random, by weight. */
static struct member *choose_best(const struct pipeline *pipeline, struct ecmp *ecmp,
                                  unsigned queue, uint64_t destination, unsigned *best_grade)
{
    struct member *best = ecmp_deal(ecmp);
    unsigned dealt_grade = whole_grade(pipeline, best, queue, destination);
    uint32_t best_weight = 0;

    *best_grade = dealt_grade;
    for (unsigned index = 0; dealt_grade && index < ecmp->member_count; index++) {
        struct member *member = &ecmp->members[index];
        unsigned grade = whole_grade(pipeline, member, queue, destination);

        if (grade >= dealt_grade || grade > *best_grade)
            continue;
        best_weight = (grade < *best_grade ? 0 : best_weight) + member->weight;
        *best_grade = grade;
        if (random_below(&ecmp->random, best_weight) < member->weight)
            best = member;
    }
    return best;
}

static bool take_turn(struct pipeline *pipeline, const struct frame *frame)
{
    struct notifications *notifications = &pipeline->notifications;
    uint64_t now_ps = pipeline->now_ps;

    if (!notifications->told_ps) {
        notifications->told_ps = calloc(SLOT_COUNT, sizeof(*notifications->told_ps));
        if (!notifications->told_ps)
            return false;
        for (unsigned slot = 0; slot < SLOT_COUNT; slot++)
            notifications->told_ps[slot] = now_ps - LONG_AGO_PS;
    }

    uint64_t *told_ps =
        &notifications->told_ps[slot_of(destination_of(frame), frame->packet->in_port)];

    if (now_ps - *told_ps < pipeline->global->signals.notification_gap_ps)
        return false;
    *told_ps = now_ps;
    return true;
}

NOT_INLINE void notify(struct pipeline *pipeline, const struct frame *frame, unsigned grade)
{
    if (!take_turn(pipeline, frame))
        return;

    struct ip_address source = frame_source_ip(frame), destination = frame_destination_ip(frame);

    /* It came straight from its host, which has no other way. */
    if (plan_is_on_link(pipeline->plan, frame->interface, &source))
        return;

    const struct ip_address *own = signal_own_address(pipeline->plan, frame, &all_routers);
    uint8_t body[NOTIFICATION_BYTES] = {
        [NOTIFICATION_GRADE_AT] =
            (uint8_t)(grade < ADAPTIVE_THRESHOLD_COUNT ? grade : ADAPTIVE_THRESHOLD_COUNT),
        [NOTIFICATION_FAMILY_AT] = destination.family,
    };

    memcpy(body + NOTIFICATION_DESTINATION_AT, destination.bytes, sizeof(destination.bytes));
    pipeline->ports[frame->packet->in_port].signals.counters.notifications_sent++;
    signal_send_back(
        pipeline, frame,
        &(struct signal){
            .envelope = {own ? *own : (struct ip_address){.family = IP_V4}, all_routers, .ttl = 1},
            .source_port = ROCE_UDP_PORT,
            .opcode = ROCE_ROUTING_NOTICE,
            .body = body,
            .body_bytes = sizeof(body),
        });
}

struct member *notifications_choose(struct pipeline *pipeline, struct ecmp *ecmp,
                                    const struct frame *frame)
{
    const struct notifications *notifications = &pipeline->notifications;
    unsigned queue = pipeline->global->priorities[frame->packet->priority].queue, grade;
    struct member *chosen;

    if (notifications->heard && still_holds(pipeline, notifications->last_heard_ps)) {
        chosen = choose_best(pipeline, ecmp, queue, destination_of(frame), &grade);
    } else {
        chosen = ecmp_choose(pipeline, ecmp, frame);
        grade = member_grade(chosen, queue);
    }
    /* A member that floods has no queue to judge by. */
    if (RARELY(grade >= pipeline->global->signals.notification_grade) && chosen->queues)
        notify(pipeline, frame, grade);
    return chosen;
}

void notifications_note(struct pipeline *pipeline, uint16_t port, uint64_t destination,
                        unsigned grade)
{
    struct notifications *notifications = &pipeline->notifications;

    if (!notifications->heard)
        notifications->heard = calloc(SLOT_COUNT, sizeof(*notifications->heard));
    if (!notifications->heard)
        return;
    notifications->last_heard_ps = pipeline->now_ps;
    notifications->heard[slot_of(destination, port)] =
        (struct heard){pipeline->now_ps, (uint32_t)(destination >> 32), port, (uint8_t)grade};
}

bool notifications_hear(struct pipeline *pipeline, const struct frame *frame)
{
    const uint8_t *body =
        signal_find(frame->packet, &frame->headers, ROCE_ROUTING_NOTICE, NOTIFICATION_BYTES);

    if (!body || frame_is_tunnelled(frame))
        return false;

    struct ip_address addressee = frame_destination_ip(frame);
    uint8_t grade = body[NOTIFICATION_GRADE_AT], family = body[NOTIFICATION_FAMILY_AT];
    uint16_t port = frame->packet->in_port;

    if (!ip_equal(&addressee, &all_routers) || grade > ADAPTIVE_THRESHOLD_COUNT ||
        (family != IP_V4 && family != IP_V6))
        return false;

    uint64_t destination = hash_of(family, body + NOTIFICATION_DESTINATION_AT);

    pipeline->ports[port].signals.counters.notifications_received++;
    notifications_note(pipeline, port, destination, grade);
    if (pipeline->post)
        mail_notification(pipeline, port, destination, grade);
    return true;
}

void notifications_keep_times_near(struct notifications *notifications, uint64_t now_ps)
{
    time_keep_near(&notifications->last_heard_ps, now_ps);
    for (unsigned slot = 0; notifications->heard && slot < SLOT_COUNT; slot++)
        time_keep_near(&notifications->heard[slot].at_ps, now_ps);
    for (unsigned slot = 0; notifications->told_ps && slot < SLOT_COUNT; slot++)
        time_keep_near(&notifications->told_ps[slot], now_ps);
}

void notifications_forget(struct notifications *notifications)
{
    free(notifications->heard);
    free(notifications->told_ps);
    *notifications = (struct notifications){0};
}
