/* Warnings about buffer settings that work, but not as their author probably expects. */
#include <inttypes.h>
#include <math.h>

#include "control/config/advice.h"
#include "control/config/text.h"
#include "pipeline/base/bits.h"
#include "pipeline/buffer/headroom.h"

#define ROUNDED(bytes) size_format_rounded(bytes, (char[UNIT_TEXT_BYTES]){""})

static struct place own_key(const struct subject *subject, enum section_kind kind, const char *key)
{
    return place_of_class_key(subject->compiler, kind, subject->port_index, subject->number, key);
}

static struct place own_maximum(const struct subject *subject, enum section_kind kind)
{
    return place_later(own_key(subject, kind, "alpha"), own_key(subject, kind, "limit"));
}

static uint8_t class_of(const struct subject *subject, enum section_kind kind, unsigned priority)
{
    const struct priority_params *path = &subject->global->priorities[priority];

    return kind == SECTION_GROUP ? path->group : path->queue;
}

/* A bit for each priority that uses the subject. */
static unsigned priorities_in(const struct subject *subject, enum section_kind kind)
{
    unsigned priorities = 0;

    for (unsigned priority = 0; priority < PRIORITY_COUNT; priority++)
        priorities |= (unsigned)(class_of(subject, kind, priority) == subject->number) << priority;
    return priorities;
}

static unsigned lossless_in(const struct subject *subject, enum section_kind kind)
{
    return priorities_in(subject, kind) & port_lossless_priorities(subject->global, subject->port);
}

static void append_headroom_sum(const struct headroom_sum *sum, struct error *warning)
{
    error_append(warning,
                 " Until the sender stops, mtu %" PRIu64 " + cable %" PRIu64
                 " + MAC and PHY %" PRIu64 " + peer %" PRIu64 " + chip %" PRIu64 " = %" PRIu64
                 " B can arrive, which as small frames takes %" PRIu64 " B of cells",
                 sum->mtu_bytes, sum->cable_bytes, sum->mac_phy_bytes, sum->peer_bytes,
                 sum->tile_bytes, sum->delay_bytes, sum->after_pause_bytes);
}

static bool headroom_is_short(const struct subject *subject, struct place *place,
                              struct error *warning)
{
    const struct group_params *group = &subject->port->groups[subject->number];

    if (!lossless_in(subject, SECTION_GROUP) || group->headroom_bytes == BYTES_AUTO)
        return false;

    struct headroom_sum sum = headroom_compute(subject->global, subject->port);
    bool automatic_xoff = group->xoff_threshold_bytes == BYTES_AUTO;
    uint64_t before_bytes =
        automatic_xoff ? sum.total_bytes - sum.after_pause_bytes : group->xoff_threshold_bytes;
    uint64_t needed_bytes = before_bytes + sum.after_pause_bytes;

    if (group->headroom_bytes >= needed_bytes)
        return false;
    *place = own_key(subject, SECTION_GROUP, "headroom");
    error_format(warning, STATUS_OK,
                 "headroom = %s in priority group %u is under the automatic %" PRIu64 " B, so %s.",
                 SIZE(group->headroom_bytes), subject->number, needed_bytes,
                 automatic_xoff && group->headroom_bytes >= sum.after_pause_bytes
                     ? "pauses start sooner"
                     : "lossless frames may be dropped");
    append_headroom_sum(&sum, warning);
    error_append(warning, "; %" PRIu64 " B more fill before the pause", before_bytes);
    return true;
}

static bool mixes_loss(const struct subject *subject, enum section_kind kind, struct place *place,
                       struct error *warning)
{
    const char *key = kind == SECTION_GROUP ? "group" : "queue";
    unsigned lossless = lossless_in(subject, kind);
    unsigned lossy = priorities_in(subject, kind) & ~lossless;

    if (!lossless || !lossy)
        return false;

    unsigned first_lossless = (unsigned)__builtin_ctz(lossless);
    unsigned first_lossy = (unsigned)__builtin_ctz(lossy);

    *place =
        place_later(place_later(place_of_priority_key(subject->compiler, first_lossless, "pfc"),
                                place_of_priority_key(subject->compiler, first_lossless, key)),
                    place_later(place_of_priority_key(subject->compiler, first_lossy, "pfc"),
                                place_of_priority_key(subject->compiler, first_lossy, key)));
    error_format(warning, STATUS_OK,
                 "lossless priority %u shares %s %u with lossy priority %u, so %s; give it a %s of "
                 "its own",
                 first_lossless, key, subject->number, first_lossy,
                 kind == SECTION_GROUP ? "lossy traffic can cause its pauses"
                                       : "its pauses stop the lossy traffic too",
                 key);
    return true;
}

static bool group_mixes_loss(const struct subject *subject, struct place *place,
                             struct error *warning)
{
    return mixes_loss(subject, SECTION_GROUP, place, warning);
}

static bool queue_mixes_loss(const struct subject *subject, struct place *place,
                             struct error *warning)
{
    return mixes_loss(subject, SECTION_QUEUE, place, warning);
}

static double alpha_of(const struct quota_params *quota)
{
    return ldexp(1, quota->alpha_log2);
}

static uint64_t pool_bytes(const struct subject *subject, unsigned pool)
{
    return (uint64_t)subject->compiler->layout.pools[pool][CELLS] * subject->global->cell_bytes;
}

/* The most that a group or queue can hold when it is alone in the switch, to within a frame. */
static uint64_t ceiling_bytes(const struct subject *subject, const struct quota_params *quota,
                              unsigned pool)
{
    const struct quota_params *port = &subject->port->pool_quotas[pool];
    double size = (double)pool_bytes(subject, pool);
    double p = alpha_of(port);
    double q = alpha_of(quota);
    double port_most = port->kind == QUOTA_STATIC    ? fmin(size, (double)port->limit_bytes)
                       : port->kind == QUOTA_DYNAMIC ? size * p / (1 + p)
                                                     : size;
    double most = port_most;

    if (quota->kind == QUOTA_STATIC)
        most = fmin(port_most, (double)quota->limit_bytes);
    else if (quota->kind == QUOTA_DYNAMIC)
        most =
            port->kind == QUOTA_DYNAMIC ? size * p * q / (p * q + q + 1) : port_most * q / (1 + q);
    return (uint64_t)most + quota->reserve_bytes + port->reserve_bytes;
}

static void append_ceiling(const struct subject *subject, const struct quota_params *quota,
                           unsigned pool, struct error *warning)
{
    int log2 = (int)quota->alpha_log2;

    error_append(warning, "%s (", ROUNDED(ceiling_bytes(subject, quota, pool)));
    if (quota->kind == QUOTA_STATIC)
        error_append(warning, "limit %s", SIZE(quota->limit_bytes));
    else if (quota->kind == QUOTA_DYNAMIC)
        error_append(warning, "alpha %s%u", log2 < 0 ? "1/" : "", 1U << (log2 < 0 ? -log2 : log2));
    else
        error_append(warning, "alpha inf");
    error_append(warning, " in pool %s of %s%s)", subject->global->pools[pool].name,
                 ROUNDED(pool_bytes(subject, pool)),
                 subject->port->pool_quotas[pool].kind == QUOTA_UNLIMITED
                     ? ""
                     : ", under the port's own limit");
}

/* The most that the ingress side lets a queue's priorities hold, with every port sending. */
static uint64_t ingress_ceiling_bytes(const struct subject *subject)
{
    const struct switch_params *params = subject->compiler->params;
    const struct buffer_layout *layout = &subject->compiler->layout;
    uint64_t cells = (uint64_t)layout->headroom[CELLS] + (uint64_t)layout->reserved[CELLS];
    unsigned pools = 0;

    FOR_EACH_BIT (priority, priorities_in(subject, SECTION_QUEUE))
        for (uint32_t port = 0; port < params->port_count; port++)
            pools |=
                1U << params->ports[port].groups[class_of(subject, SECTION_GROUP, priority)].pool;
    FOR_EACH_BIT (pool, pools)
        cells += (uint64_t)layout->pools[pool][CELLS];
    return cells * subject->global->cell_bytes;
}

/* `keys` name the ramp's minimum, its maximum and its switch. */
static bool ramp_is_out_of_reach(const struct subject *subject, const struct ramp_params *ramp,
                                 const char *const keys[3], struct place *place,
                                 struct error *warning)
{
    const struct queue_params *queue = &subject->port->queues[subject->number];

    if (!ramp->enabled || !priorities_in(subject, SECTION_QUEUE))
        return false;

    uint64_t egress_bytes = ceiling_bytes(subject, &queue->quota, queue->pool);
    uint64_t ingress_bytes = ingress_ceiling_bytes(subject);
    uint64_t ceiling = egress_bytes < ingress_bytes ? egress_bytes : ingress_bytes;
    bool never_starts = ramp->min_bytes >= ceiling;
    const char *key = keys[!never_starts];
    struct place threshold = own_key(subject, SECTION_QUEUE, key);

    /* A default ecn_max that is out of reach is no surprise to someone who shrank the buffer. */
    if (!never_starts && (ramp->max_bytes <= ceiling || !threshold.entry))
        return false;
    *place = place_or(place_or(threshold, own_maximum(subject, SECTION_QUEUE)),
                      place_or(own_key(subject, SECTION_QUEUE, keys[2]),
                               place_of_switch_key(subject->compiler, "buffer")));
    error_format(warning, STATUS_OK, "%s = %s is out of reach: queue %u %s at ", key,
                 SIZE(never_starts ? ramp->min_bytes : ramp->max_bytes), subject->number,
                 lossless_in(subject, SECTION_QUEUE) ? "pauses its senders" : "drops its tail");
    if (ceiling == egress_bytes)
        append_ceiling(subject, &queue->quota, queue->pool, warning);
    else
        error_append(warning, "%s at most (its ingress pools, with all headroom and reserves)",
                     ROUNDED(ceiling));
    return true;
}

static bool ecn_is_out_of_reach(const struct subject *subject, struct place *place,
                                struct error *warning)
{
    return ramp_is_out_of_reach(subject, &subject->port->queues[subject->number].ecn,
                                (const char *[]){"ecn_min", "ecn_max", "ecn"}, place, warning);
}

static bool wred_is_out_of_reach(const struct subject *subject, struct place *place,
                                 struct error *warning)
{
    return ramp_is_out_of_reach(subject, &subject->port->queues[subject->number].wred,
                                (const char *[]){"wred_min", "wred_max", "wred"}, place, warning);
}

/* The subject is a queue. The group is that of the same port, as ports are mostly alike. */
static bool egress_fills_first(const struct subject *subject, struct place *place,
                               struct error *warning)
{
    unsigned lossless = lossless_in(subject, SECTION_QUEUE);

    if (!lossless)
        return false;

    unsigned priority = (unsigned)__builtin_ctz(lossless);
    unsigned group_number = class_of(subject, SECTION_GROUP, priority);
    const struct queue_params *queue = &subject->port->queues[subject->number];
    const struct group_params *group = &subject->port->groups[group_number];
    const char *pool = subject->global->pools[queue->pool].name;

    if (group->quota.kind == QUOTA_UNLIMITED ||
        ceiling_bytes(subject, &queue->quota, queue->pool) >=
            ceiling_bytes(subject, &group->quota, group->pool))
        return false;
    *place =
        place_or(place_later(own_maximum(subject, SECTION_QUEUE),
                             place_of_key(store_find(subject->compiler->config, SECTION_POOL, pool),
                                          "size")),
                 place_of_priority_key(subject->compiler, priority, "pfc"));
    error_format(warning, STATUS_OK, "lossless priority %u is paused when queue %u reaches ",
                 priority, subject->number);
    append_ceiling(subject, &queue->quota, queue->pool, warning);
    error_append(warning, ", before priority group %u can reach ", group_number);
    append_ceiling(subject, &group->quota, group->pool, warning);
    return true;
}

void advise(struct compiler *compiler, advisor *earns_warning, unsigned number)
{
    const struct switch_params *params = compiler->params;
    const struct port_params *first_port = NULL;
    struct place first_place = {0};
    struct error first_warning;
    unsigned count = 0;

    for (uint32_t port = 0; port < params->port_count; port++) {
        struct subject subject = {compiler, &params->global, &params->ports[port], (uint16_t)port,
                                  number};
        struct place place;
        struct error warning;

        if (earns_warning(&subject, &place, &warning) && !count++) {
            first_port = subject.port;
            first_place = place;
            first_warning = warning;
        }
    }
    if (count == 1)
        warn_at(compiler, first_place, "on %s, %s", first_port->name, first_warning.message);
    else if (count)
        warn_at(compiler, first_place, "on %s and %u more, %s", first_port->name, count - 1,
                first_warning.message);
}

void advise_on_buffer(struct compiler *compiler)
{
    static advisor *const advisors[] = {
        headroom_is_short,   group_mixes_loss,     queue_mixes_loss,
        ecn_is_out_of_reach, wred_is_out_of_reach, egress_fills_first,
    };

    for (size_t index = 0; index < COUNT_OF(advisors); index++)
        for (unsigned number = 0; number < QUEUE_COUNT; number++)
            advise(compiler, advisors[index], number);
}
