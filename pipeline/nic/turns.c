/* When each path may next send, and what it then sends. */
#include "pipeline/nic/channel.h"
#include "pipeline/nic/port.h"
#include "pipeline/nic/probes.h"
#include "pipeline/nic/source.h"

static unsigned stripe_plane(const struct channel *channel, uint64_t psn)
{
    unsigned planes = channel->usable_planes;

    for (uint64_t skipped = psn % (unsigned)__builtin_popcount(planes); skipped; skipped--)
        planes &= planes - 1;
    return (unsigned)__builtin_ctz(planes);
}

/* Whether the channel's next packet could go by this path. */
HOT_INLINE bool is_wanted(const struct path *path)
{
    const struct channel *channel = path->channel;
    const struct queue_pair *pair = TAILQ_FIRST(&channel->ready);

    if (!pair || !(channel->usable_planes >> path->plane & 1))
        return false;
    if (USUALLY(channel->spread == SPREAD_FREELY))
        return true;
    return path->plane == (channel->spread == SPREAD_IN_STRIPES
                               ? stripe_plane(channel, source_next_psn(pair))
                               : channel_usable_from(channel, channel->plane));
}

HOT_INLINE bool window_is_full(const struct pacer *pacer)
{
    return pacer->allowance.window_bytes &&
           pacer->facts.sent_bytes - pacer->covered_bytes >= pacer->allowance.window_bytes;
}

/* The time that the last packet takes at the rate that holds now. */
HOT_INLINE uint64_t gap_ps(const struct path *path)
{
    const struct channel *channel = path->channel;
    const struct pacer *pacer = path->pacer;
    uint64_t rate_bps = pacer->allowance.rate_bps;

    if (RARELY(channel->limit_bps)) {
        unsigned sharing = channel->spread == SPREAD_FREELY
                               ? (unsigned)__builtin_popcount(channel->usable_planes)
                               : 1;

        rate_bps = lesser(rate_bps, channel->limit_bps / greater(sharing, 1)) ?: 1;
    }
    return (uint64_t)pacer->last_bytes * 8 * PS_PER_S / rate_bps;
}

HOT_INLINE uint64_t next_turn_ps(const struct nic *nic, const struct path *path)
{
    const struct pacer *pacer = path->pacer;

    if (path->owes_probe && path_can_send(nic, path))
        return 0;
    if (!is_wanted(path) || window_is_full(pacer))
        return NEVER_PS;
    return greater(nic->now_ps, lesser(pacer->last_ps + gap_ps(path), pacer->steady_until_ps));
}

/* A path that is waiting for the port keeps its place. */
static void reconsider_one(struct nic *nic, struct path *path)
{
    uint64_t due_ps = next_turn_ps(nic, path);
    const struct due_heap *turns = &nic->ports[path->plane].classes[path->channel->priority].turns;
    uint64_t was_due_ps = due_ps_of(turns, &path->turn);

    if (due_ps == NEVER_PS)
        port_cancel_turn(nic, path);
    else if (due_ps > nic->now_ps ? due_ps != was_due_ps : due_ps < was_due_ps)
        port_set_turn(nic, path, due_ps);
}

void path_reconsider(struct nic *nic, struct path *path)
{
    struct channel *channel = path->channel;

    if (USUALLY(channel->spread == SPREAD_FREELY)) {
        reconsider_one(nic, path);
        return;
    }
    for (unsigned plane = 0; plane < nic->plane_count; plane++)
        reconsider_one(nic, &channel->paths[plane]);
}

HOT_INLINE void advance_controller(const struct nic *nic, struct pacer *pacer, uint32_t bytes)
{
    if (!nic->controller || !nic->controller->advance)
        return;

    uint64_t steady_ps = nic->controller->advance(pacer->state, &pacer->facts, nic->now_ps, bytes,
                                                  &pacer->allowance);

    pacer->steady_until_ps = steady_ps ? nic->now_ps + steady_ps : NEVER_PS;
}

static struct packet *take_data(struct nic *nic, struct path *path)
{
    struct channel *channel = path->channel;
    struct pacer *pacer = path->pacer;

    if (!is_wanted(path) || window_is_full(pacer))
        return NULL;
    if (pacer->steady_until_ps <= nic->now_ps)
        advance_controller(nic, pacer, 0);

    uint64_t gap = gap_ps(path), allowed_ps = pacer->last_ps + gap;
    struct queue_pair *pair = TAILQ_FIRST(&channel->ready);

    if (allowed_ps > nic->now_ps)
        return NULL;
    /* A stripe goes whole, or the next queue pair would wait for a plane that was just used. */
    if (TAILQ_NEXT(pair, source.ready) &&
        (channel->spread != SPREAD_IN_STRIPES || channel->usable_planes >> path->plane == 1)) {
        TAILQ_REMOVE(&channel->ready, pair, source.ready);
        TAILQ_INSERT_TAIL(&channel->ready, pair, source.ready);
    }

    struct packet *packet = source_take_packet(nic, pair, path->plane);

    if (RARELY(!packet))
        return NULL;
    /* A packet that the port held up for less than a gap costs the path none of its rate. */
    pacer->last_ps = nic->now_ps - allowed_ps < gap ? allowed_ps : nic->now_ps;
    pacer->last_bytes = link_wire_bytes(nic->params->mode, packet_length(packet));
    pacer->facts.sent_bytes += pacer->last_bytes;
    channel->source_port = pair->params.source_port;
    if (channel->spread == SPREAD_IN_TURN)
        channel->plane = (uint8_t)((path->plane + 1U) % nic->plane_count);
    advance_controller(nic, pacer, pacer->last_bytes);
    if (probe_is_due(nic, pacer) || window_is_full(pacer))
        probes_owe(nic, path);
    return packet;
}

struct packet *path_take_turn(struct nic *nic, struct path *path)
{
    struct packet *packet = path->owes_probe ? probes_take(nic, path) : take_data(nic, path);
    uint64_t due_ps = next_turn_ps(nic, path);

    if (due_ps == NEVER_PS || RARELY(nic->is_out_of_memory))
        port_cancel_turn(nic, path);
    else
        port_set_turn(nic, path, due_ps);
    if (RARELY(path->channel->spread != SPREAD_FREELY && !nic->is_out_of_memory))
        path_reconsider(nic, path);
    return packet;
}
