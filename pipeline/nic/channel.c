/* Makes channels, and keeps them in step with their queue pairs and links. */
#include "pipeline/nic/channel.h"

#include <stdlib.h>

#include "pipeline/nic/port.h"
#include "pipeline/nic/probes.h"

static enum spread spread_for(const struct nic *nic, const struct queue_pair_params *params)
{
    if (nic->plane_count == 1)
        return SPREAD_FREELY;
    if (!may_reorder(nic, params))
        return SPREAD_NOWHERE;
    if (nic->params->plane_balance == PLANES_ADAPTIVE)
        return SPREAD_FREELY;
    return nic->params->plane_balance == PLANES_OBLIVIOUS ? SPREAD_IN_TURN : SPREAD_IN_STRIPES;
}

static bool is_marked(const struct nic *nic, const struct queue_pair_params *params)
{
    return nic->params->marks && params->operation != OPERATION_SEND;
}

/* Only packets that are sprayed all meet the same queues, whichever queue pair they are of. */
static uint64_t shared_key_for(const struct nic *nic, const struct queue_pair_params *params)
{
    if (!nic->controller || !nic->controller->is_per_destination || params->limit_bps ||
        !is_marked(nic, params) || !may_reorder(nic, params))
        return 0;
    return listing_key(LISTING_DESTINATION, (uint64_t)params->partition << 40 |
                                                (uint64_t)params->dscp << 32 |
                                                params->peer_address);
}

static uint64_t line_bps_of(const struct nic *nic, const struct channel *channel, unsigned plane)
{
    uint64_t line_bps = 0;

    if (!channel_shares_pacer(channel))
        return nic->ports[plane].wire.speed_bps;
    for (plane = 0; plane < nic->plane_count; plane++)
        line_bps += nic->ports[plane].wire.speed_bps;
    return line_bps;
}

static void start_pacer(const struct nic *nic, struct path *path, uint64_t base_rtt_ps, void *state)
{
    struct pacer *pacer = path->pacer;

    pacer->state = state;
    pacer->steady_until_ps = NEVER_PS;
    pacer->facts = (struct path_facts){
        .params = nic->params,
        .line_bps = line_bps_of(nic, path->channel, path->plane),
        .base_rtt_ps = greater(base_rtt_ps, PS_PER_NS),
        .packet_bytes = link_wire_bytes(nic->params->mode,
                                        nic_frame_bytes(nic->params, nic->params->payload_bytes)),
    };
    pacer->allowance.rate_bps = pacer->facts.line_bps;
    if (nic->controller)
        nic->controller->start(state, &pacer->facts, nic->now_ps, &pacer->allowance);
}

/* One allocation holds the paths, then the pacers, then their controllers' states. */
static struct channel *create_channel(struct nic *nic, const struct queue_pair_params *params)
{
    unsigned planes = nic->plane_count;
    size_t state_words = nic->controller ? (nic->controller->state_bytes + 7) / 8 : 0;
    struct channel *channel =
        calloc(1, sizeof(*channel) + planes * (sizeof(struct path) + sizeof(struct pacer) +
                                               state_words * sizeof(uint64_t)));

    if (!channel)
        return NULL;
    channel->timer.rings = probes_ring;
    TAILQ_INIT(&channel->ready);
    channel->peer_address = params->peer_address;
    channel->shared_key = shared_key_for(nic, params);
    channel->limit_bps = params->limit_bps;
    channel->dscp = params->dscp;
    channel->partition = params->partition;
    channel->priority = nic->params->priority_of_dscp[params->dscp];
    channel->spread = spread_for(nic, params);
    channel->is_marked = is_marked(nic, params);
    channel->plane = channel->probe_plane = (uint8_t)(params->number % planes);

    struct pacer *pacers = (struct pacer *)(channel->paths + planes);
    uint64_t *states = (uint64_t *)(pacers + planes);

    for (unsigned plane = 0; plane < planes; plane++) {
        struct path *path = &channel->paths[plane];

        *path = (struct path){.plane = (uint8_t)plane,
                              .channel = channel,
                              .pacer = &pacers[channel_shares_pacer(channel) ? 0 : plane],
                              .silent_since_ps = NEVER_PS};
        if (path->pacer == &pacers[plane])
            start_pacer(nic, path, params->base_rtt_ps, states + plane * state_words);
    }
    channel_review(nic, channel);
    return channel;
}

static void destroy_channel(struct nic *nic, struct channel *channel)
{
    for (unsigned plane = 0; plane < nic->plane_count; plane++)
        port_cancel_turn(nic, &channel->paths[plane]);
    due_remove(&nic->timers, &channel->timer.ticket);
    nic_unlist(nic, listing_key(LISTING_CHANNEL, channel->number));
    if (channel->shared_key)
        nic_unlist(nic, channel->shared_key);
    free(channel);
}

/* Numbers go round, so that a late reply finds no channel sooner than the wrong one. */
static bool list_channel(struct nic *nic, struct channel *channel)
{
    struct listing listing = {.listed = channel};

    do {
        nic->last_channel = (nic->last_channel + 1) % (MAX_QUEUE_PAIR - MIN_QUEUE_PAIR);
        channel->number = MIN_QUEUE_PAIR + nic->last_channel;
        listing.key = listing_key(LISTING_CHANNEL, channel->number);
    } while (nic_find(nic, listing.key));
    return table_add(&nic->directory, &listing) &&
           (!channel->shared_key ||
            table_add(&nic->directory, &(struct listing){channel->shared_key, channel}));
}

bool channel_join(struct nic *nic, struct queue_pair *pair)
{
    uint64_t shared_key = shared_key_for(nic, &pair->params);
    struct channel *channel = shared_key ? nic_find(nic, shared_key) : NULL;

    if (!channel) {
        channel = create_channel(nic, &pair->params);
        if (!channel)
            return false;
        if (!list_channel(nic, channel)) {
            destroy_channel(nic, channel);
            return false;
        }
    }
    channel->member_count++;
    pair->source.channel = channel;
    return true;
}

void channel_leave(struct nic *nic, struct queue_pair *pair)
{
    struct channel *channel = pair->source.channel;

    channel_note(nic, pair, false, false);
    if (--channel->member_count == 0)
        destroy_channel(nic, channel);
}

static void reconsider_paths(struct nic *nic, struct channel *channel)
{
    unsigned count = channel->spread == SPREAD_FREELY ? nic->plane_count : 1;

    for (unsigned plane = 0; plane < count; plane++)
        path_reconsider(nic, &channel->paths[plane]);
}

void channel_note(struct nic *nic, struct queue_pair *pair, bool is_ready, bool is_busy)
{
    struct source *source = &pair->source;
    struct channel *channel = source->channel;

    if (is_busy != source->is_busy) {
        source->is_busy = is_busy;
        channel->busy_count += is_busy ? 1 : -1;
        if (is_busy && channel->busy_count == 1)
            probes_resume(nic, channel);
    }
    if (is_ready == source->is_ready)
        return;
    source->is_ready = is_ready;
    if (is_ready)
        TAILQ_INSERT_TAIL(&channel->ready, pair, source.ready);
    else
        TAILQ_REMOVE(&channel->ready, pair, source.ready);
    if (TAILQ_FIRST(&channel->ready) == (is_ready ? pair : NULL))
        reconsider_paths(nic, channel);
}

void channel_review(struct nic *nic, struct channel *channel)
{
    unsigned linked = 0, alive = 0;

    for (unsigned plane = 0; plane < nic->plane_count; plane++) {
        struct path *path = &channel->paths[plane];

        linked |= (unsigned)path_can_send(nic, path) << plane;
        alive |= (unsigned)!path->is_dead << plane;
        path->pacer->facts.line_bps = line_bps_of(nic, channel, plane);
        if (!nic->controller)
            path->pacer->allowance.rate_bps = path->pacer->facts.line_bps;
    }
    /* If all are silent, the fault is likelier a long queue than the planes'. */
    channel->usable_planes = (uint16_t)(linked & alive ? linked & alive : linked);
    reconsider_paths(nic, channel);
}
