#include "pipeline/nic/probes.h"

#include "pipeline/nic/port.h"

/* An unanswered probe is repeated after so many round trips, and then ever more slowly. */
#define RETRY_ROUND_TRIPS 4

static uint64_t first_retry_ps(const struct path *path)
{
    return RETRY_ROUND_TRIPS * path->pacer->facts.base_rtt_ps;
}

static uint64_t plane_timeout_ps(const struct nic *nic, const struct path *path)
{
    return greater(nic->params->plane_timeout_ps, first_retry_ps(path));
}

static bool is_silent_for(const struct nic *nic, const struct path *path, uint64_t time_ps)
{
    return path->silent_since_ps != NEVER_PS && nic->now_ps - path->silent_since_ps >= time_ps;
}

void probes_owe(const struct nic *nic, struct path *path)
{
    struct channel *channel = path->channel;

    if (channel_shares_pacer(channel)) {
        path = &channel->paths[channel_usable_from(channel, channel->probe_plane)];
        channel->probe_plane = (uint8_t)((path->plane + 1U) % nic->plane_count);
    }
    path->owes_probe = true;
    path->pacer->probed_bytes = path->pacer->facts.sent_bytes;
}

static bool wants_reports(const struct nic *nic)
{
    const struct controller *controller = nic->controller;

    return controller && controller->wants_reports && controller->wants_reports(nic->params);
}

struct packet *probes_take(struct nic *nic, struct path *path)
{
    const struct controller *controller = nic->controller;
    struct channel *channel = path->channel;
    uint8_t hop_room = controller ? controller->hop_room : 0;
    uint32_t body_bytes = PROBE_FIXED_BYTES + hop_room * HOP_RECORD_BYTES;
    struct packet *packet = frame_make(nic, path->plane,
                                       &(struct frame_head){.peer_address = channel->peer_address,
                                                            .source_port = channel->source_port,
                                                            .partition = channel->partition,
                                                            .tos = data_tos(nic, channel->dscp),
                                                            .opcode = ROCE_PROBE,
                                                            .queue_pair = channel->number,
                                                            .is_marked = channel->is_marked},
                                       body_bytes, 0);

    if (!packet)
        return NULL;

    uint8_t *body = frame_body(packet);
    uint64_t sent_ps = htobe64(nic->now_ps);

    memset(body, 0, body_bytes);
    memcpy(body + PROBE_SENT_AT, &sent_ps, sizeof(sent_ps));
    store_be32(body + PROBE_OFFSET_AT, path->pacer->facts.sent_bytes);
    if (wants_reports(nic))
        body[PROBE_FLAGS_AT] = PROBE_WANTS_REPORTS;
    body[PROBE_HOP_ROOM_AT] = hop_room;
    nic->ports[path->plane].counters.probes_sent++;

    path->owes_probe = false;
    path->probed_ps = nic->now_ps;
    if (path->silent_since_ps == NEVER_PS) {
        path->silent_since_ps = nic->now_ps;
        path->retry_after_ps = first_retry_ps(path);
    }
    timer_hasten(nic, &channel->timer, nic->now_ps + path->retry_after_ps);
    return packet;
}

void probes_suspect(struct nic *nic, struct channel *channel, bool watches_while_idle)
{
    if (nic->plane_count == 1)
        return;
    if (watches_while_idle) {
        if (!channel->busy_count)
            probes_resume(nic, channel);
        channel->watch_until_ps = nic->now_ps + 2 * plane_timeout_ps(nic, channel->paths);
    }
    for (struct path *path = channel->paths; path < channel->paths + nic->plane_count; path++)
        path->owes_probe |= path->silent_since_ps == NEVER_PS;
    channel_review(nic, channel);
}

static bool is_watching(const struct nic *nic, const struct channel *channel)
{
    return nic->now_ps < channel->watch_until_ps;
}

void probes_resume(struct nic *nic, struct channel *channel)
{
    if (is_watching(nic, channel))
        return;
    for (struct path *path = channel->paths; path < channel->paths + nic->plane_count; path++) {
        if (path->silent_since_ps == NEVER_PS)
            continue;
        /* Nobody asked while it was idle, so that silence does not count. */
        path->silent_since_ps = nic->now_ps;
        timer_hasten(nic, &channel->timer,
                     greater(nic->now_ps, path->probed_ps + path->retry_after_ps));
    }
}

void probes_ring(struct nic *nic, struct timer *timer)
{
    struct channel *channel = (struct channel *)timer;
    bool has_changed = false;

    if (!channel->busy_count && !is_watching(nic, channel))
        return;
    for (struct path *path = channel->paths; path < channel->paths + nic->plane_count; path++) {
        if (path->silent_since_ps == NEVER_PS)
            continue;
        if (!path->is_dead && is_silent_for(nic, path, plane_timeout_ps(nic, path)))
            path->is_dead = has_changed = true;
        if (!path->is_dead)
            timer_hasten(nic, timer, path->silent_since_ps + plane_timeout_ps(nic, path));
        if (path->owes_probe)
            continue;
        if (nic->now_ps < path->probed_ps + path->retry_after_ps) {
            timer_hasten(nic, timer, path->probed_ps + path->retry_after_ps);
            continue;
        }
        path->owes_probe = has_changed = true;
        path->retry_after_ps = lesser(2 * path->retry_after_ps,
                                      greater(nic->params->repair_delay_ps, first_retry_ps(path)));
    }
    if (has_changed)
        channel_review(nic, channel);
}

/* Its fixed part, and the hop records that it has; or 0 if it is cut short. */
static uint32_t probe_body_bytes(const struct heard *heard)
{
    if (!heard_has(heard, PROBE_FIXED_BYTES))
        return 0;

    unsigned hop_count = heard->body[PROBE_HOP_COUNT_AT];
    uint32_t body_bytes = PROBE_FIXED_BYTES + hop_count * HOP_RECORD_BYTES;

    return hop_count <= MAX_HOP_RECORDS && heard_has(heard, body_bytes) ? body_bytes : 0;
}

bool probes_answer(struct nic *nic, const struct heard *heard)
{
    uint32_t body_bytes = probe_body_bytes(heard);
    struct frame_head head = heard->head;

    if (!body_bytes)
        return false;
    head.opcode = ROCE_PROBE_REPLY;
    head.is_marked = nic->params->marks && repairs_selectively(nic); /* as ACKs are */
    head.tos = signal_tos(nic, head.tos >> 2);

    struct packet *reply = frame_make(nic, heard->plane, &head, body_bytes, 0);

    if (!reply)
        return true;

    uint8_t *body = frame_body(reply);

    memcpy(body, heard->body, body_bytes);
    body[PROBE_FLAGS_AT] = heard_is_congested(heard) ? PROBE_WAS_MARKED : 0;
    body[PROBE_HOP_ROOM_AT] = body[PROBE_HOP_COUNT_AT];
    port_queue_answer(nic, heard->plane, reply, nic->now_ps + nic->params->latency_ps);
    return true;
}

void path_hear_signal(struct nic *nic, struct path *path, const struct congestion_signal *signal)
{
    struct pacer *pacer = path->pacer;

    if (nic->controller && nic->controller->hear) {
        nic->controller->hear(pacer->state, &pacer->facts, nic->now_ps, signal, &pacer->allowance);
        /* It may have started a timer, which the path's next turn will ask about. */
        if (nic->controller->advance)
            pacer->steady_until_ps = nic->now_ps;
    }
    /* A window that has shrunk may be full of packets that no probe follows. */
    if (pacer->allowance.window_bytes && path->channel->usable_planes &&
        pacer->facts.sent_bytes - pacer->covered_bytes >= pacer->allowance.window_bytes &&
        pacer->probed_bytes == pacer->covered_bytes)
        probes_owe(nic, path);
    path_reconsider(nic, path);
}

static void note_reply(struct nic *nic, struct path *path, const struct congestion_signal *reply)
{
    struct pacer *pacer = path->pacer;
    uint32_t uncovered_bytes = pacer->facts.sent_bytes - pacer->covered_bytes;

    if (reply->offset_bytes - pacer->covered_bytes <= uncovered_bytes) {
        if (reply->offset_bytes - pacer->covered_bytes > pacer->probed_bytes - pacer->covered_bytes)
            pacer->probed_bytes = reply->offset_bytes;
        pacer->covered_bytes = reply->offset_bytes;
    }
    if (nic->now_ps - reply->age_ps == path->probed_ps) {
        path->silent_since_ps = NEVER_PS;
    } else if (path->silent_since_ps != NEVER_PS) {
        path->silent_since_ps = nic->now_ps;
        path->retry_after_ps = greater(first_retry_ps(path), 2 * reply->age_ps);
    }
    if (path->is_dead) {
        path->is_dead = false;
        channel_review(nic, path->channel);
    }
}

/* One rate for all planes has to suit the worst. Without reports, only its round trip shows it. */
static uint64_t longest_rtt_ps(const struct channel *channel)
{
    uint64_t rtt_ps = 0;

    FOR_EACH_BIT (plane, channel->usable_planes)
        rtt_ps = greater(rtt_ps, channel->paths[plane].rtt_ps);
    return rtt_ps;
}

bool probes_hear(struct nic *nic, const struct heard *heard)
{
    struct channel *channel = nic_find(nic, listing_key(LISTING_CHANNEL, heard->head.queue_pair));
    const uint8_t *body = heard->body;
    bool is_report = heard->head.opcode == ROCE_QUEUE_REPORT;

    if (!channel || !heard_has(heard, PROBE_FIXED_BYTES) ||
        load_be64(body + PROBE_SENT_AT) > nic->now_ps)
        return false;

    struct path *path = &channel->paths[heard->plane];
    struct congestion_signal signal = {
        .kind = is_report ? SIGNAL_REPORT : SIGNAL_REPLY,
        .age_ps = nic->now_ps - load_be64(body + PROBE_SENT_AT),
        .offset_bytes = load_be32(body + PROBE_OFFSET_AT),
    };

    if (is_report) {
        if (!heard_has(heard, REPORT_BYTES))
            return false;
        signal.queue_bytes = load_be32(body + REPORT_QUEUE_AT);
        signal.speed_bps = speed_decode(load_be16(body + REPORT_SPEED_AT));
        signal.load_permille = load_be16(body + REPORT_LOAD_AT);
        nic->ports[heard->plane].counters.reports_received++;
    } else {
        if (!probe_body_bytes(heard) || heard->head.peer_address != channel->peer_address)
            return false;
        signal.was_marked = body[PROBE_FLAGS_AT] & PROBE_WAS_MARKED;
        signal.hop_count = body[PROBE_HOP_COUNT_AT];
        signal.hops = body + PROBE_FIXED_BYTES;
        note_reply(nic, path, &signal);
        path->rtt_ps = signal.age_ps;
        if (channel_shares_pacer(channel) && !wants_reports(nic))
            signal.age_ps = greater(signal.age_ps, longest_rtt_ps(channel));
    }
    path_hear_signal(nic, path, &signal);
    return true;
}

static unsigned count_silent(const struct nic *nic, const struct channel *channel, uint64_t time_ps)
{
    unsigned count = 0;

    for (const struct path *path = channel->paths; path < channel->paths + nic->plane_count; path++)
        count += !nic->ports[path->plane].up || path->is_dead || is_silent_for(nic, path, time_ps);
    return count;
}

bool channel_is_cut_off(const struct nic *nic, const struct channel *channel)
{
    return count_silent(nic, channel, nic->params->ack_timeout_ps / 2) == nic->plane_count;
}

bool channel_awaits_failover(const struct nic *nic, const struct channel *channel)
{
    if (channel->spread != SPREAD_IN_STRIPES || channel_is_cut_off(nic, channel))
        return false;
    FOR_EACH_BIT (plane, channel->usable_planes)
        if (is_silent_for(nic, &channel->paths[plane], nic->params->ack_timeout_ps / 2))
            return true;
    return false;
}
