/* Chooses among a route's next hops. A route with one next hop is a group of one. */
#pragma once

#include "pipeline/ethernet/frame.h"
#include "pipeline/ethernet/hop.h"

#define GRADE_FLOODS (ADAPTIVE_THRESHOLD_COUNT + 1)
#define GRADE_DEAD (GRADE_FLOODS + 1)
#define SLOWNESS_SHIFT 8

/*
 * A member with less weight for its speed than another stands for a way that narrows further on,
 * where its own queue cannot show the load. This is the queue that it would have there.
 */
struct narrows {
    double stretch;      /* its link's speed over the way's; 0 if the way is as wide */
    double queued_bytes; /* as long a wait on its own link */
    uint64_t seen_bytes; /* what the member had put on the wire at the last look */
};

struct member {
    struct hop hop;
    const struct ip_address *via; /* in the plan of `epoch` */
    const struct queue *queues;   /* of its port, if it is up and does not flood */
    int32_t thresholds_cells[ADAPTIVE_THRESHOLD_COUNT];
    int32_t beyond_cells; /* narrows.queued_bytes */
    uint16_t weight;
    uint16_t plain_bytes; /* up to this IP length, a packet needs only new MACs and a local queue */
    uint32_t slowness;    /* the fastest member's speed over its own, shifted up */
    uint64_t packets;     /* that the buffer admitted */
    uint64_t bytes;
    struct narrows narrows;
};

struct flowlet {
    uint64_t seen_ps;
    uint32_t member; /* plus one; 0 while unused */
};

struct ecmp {
    /* The members' hops hold while path_epoch is this, and until then. */
    uint64_t epoch;
    uint64_t valid_until_ps;

    uint8_t balance;  /* enum balance */
    uint8_t eligible; /* enum eligible */
    bool has_narrows;
    uint16_t member_count;
    uint16_t up_count;
    uint32_t slot_count;
    uint32_t deck_count;
    uint32_t cursor; /* into `slots` for round robin, else into `deck` */
    uint16_t *slots; /* each member as often as its weight, spread evenly */
    uint16_t *deck;  /* the same over again for a few rounds, each shuffled */
    struct flowlet *flowlets;
    uint32_t flowlet_count;
    struct random random;
    uint64_t not_eligible;
    uint64_t looked_beyond_ps;
    struct member members[];
};

/* The group with its hops up to date, or NULL without memory. */
struct ecmp *ecmp_refresh(struct pipeline *pipeline, uint32_t index);

/* NULL if it needs that. */
HOT_INLINE struct ecmp *ecmp_get_fresh(const struct pipeline *pipeline, uint32_t index)
{
    struct ecmp *ecmp = pipeline->ecmps[index];

    return USUALLY(ecmp && ecmp->epoch == pipeline->path_epoch &&
                   time_before(pipeline->now_ps, ecmp->valid_until_ps))
               ? ecmp
               : NULL;
}

HOT_INLINE struct ecmp *ecmp_get(struct pipeline *pipeline, uint32_t index)
{
    struct ecmp *ecmp = ecmp_get_fresh(pipeline, index);

    return USUALLY(ecmp) ? ecmp : ecmp_refresh(pipeline, index);
}

/* Of a member that has `queues`. */
HOT_INLINE struct port *member_port(const struct member *member)
{
    return (struct port *)((const char *)member->queues - offsetof(struct port, queues));
}

/* Brings the narrows up to now. A group that has any needs this before each choice. */
void ecmp_look_beyond(const struct pipeline *pipeline, struct ecmp *ecmp);

/* The deeper of its own queue and that at its narrows. */
HOT_INLINE int32_t member_depth_cells(const struct member *member, int32_t own_cells)
{
    return own_cells > member->beyond_cells ? own_cells : member->beyond_cells;
}

HOT_INLINE unsigned member_grade_at(const struct member *member, int32_t depth_cells)
{
    unsigned grade = 0;

    while (grade < ADAPTIVE_THRESHOLD_COUNT && depth_cells >= member->thresholds_cells[grade])
        grade++;
    return grade;
}

/* Lower is better. */
HOT_INLINE unsigned member_grade(const struct member *member, unsigned queue)
{
    if (RARELY(!member->queues))
        return member->hop.state == PATH_UP ? GRADE_FLOODS : GRADE_DEAD;

    /* Its queue is empty, and would else draw everything. */
    if (RARELY(member->queues[queue].discards))
        return GRADE_FLOODS;

    int32_t own_cells = member->queues[queue].account.own.used[CELLS];

    return member_grade_at(member, member_depth_cells(member, own_cells));
}

void ecmp_shuffle(struct ecmp *ecmp);

/* Every round uses each slot once, in a new order: as even as turns, yet in step with no flow. */
HOT_INLINE struct member *ecmp_deal(struct ecmp *ecmp)
{
    if (RARELY(!ecmp->cursor))
        ecmp_shuffle(ecmp);
    return &ecmp->members[ecmp->deck[--ecmp->cursor]];
}

/* `dealt` if no member has a better grade, else one of the best at random, by weight. */
struct member *ecmp_improve_on(struct ecmp *ecmp, unsigned queue, struct member *dealt);

HOT_INLINE bool ecmp_adapts(const struct pipeline *pipeline, const struct ecmp *ecmp,
                            const struct frame *frame)
{
    return ecmp->balance == BALANCE_ADAPTIVE && ecmp->up_count &&
           frame_is_eligible(pipeline->global, ecmp->eligible, frame);
}

/* A member that is up; failing that, one that may yet answer; failing that, one that is down. */
struct member *ecmp_choose(const struct pipeline *pipeline, struct ecmp *ecmp,
                           const struct frame *frame);

/* The member that the frame will probably get, if so many others are chosen for first. */
const struct member *ecmp_guess(const struct pipeline *pipeline, const struct ecmp *ecmp,
                                const struct frame *frame, unsigned earlier);

void ecmp_keep_times_near(struct ecmp *ecmp, uint64_t now_ps);
void ecmp_free(struct ecmp *ecmp);
