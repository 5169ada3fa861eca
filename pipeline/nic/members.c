#include "pipeline/nic/members.h"

#include <stdlib.h>

#include "pipeline/nic/lanes.h"
#include "pipeline/nic/port.h"
#include "pipeline/reduction/window.h"

struct member {
    struct timer timer;
    struct path path;
    struct member_params params;
    struct member_counters counters;
    struct window window;
    struct wire limit;
    uint64_t allowed_ps; /* by the limit */
    bool has_failed;
};

static struct member *find_member(const struct nic *nic, uint32_t tree)
{
    return nic_find(nic, listing_key(LISTING_MEMBER, tree));
}

static struct due_heap *turns_of(struct nic *nic, const struct member *member)
{
    return &nic->ports[member->params.plane].classes[member->params.level].turns;
}

/* Follows every change. A member that is waiting for the port keeps its place. */
static void review(struct nic *nic, struct member *member)
{
    struct due_heap *turns = turns_of(nic, member);
    uint64_t ready_ps = member->has_failed ? NEVER_PS : window_ready_ps(&member->window);

    ready_ps = greater(greater(ready_ps, member->allowed_ps), nic->now_ps);
    if (ready_ps == NEVER_PS)
        due_remove(turns, &member->path.turn);
    else if (ready_ps > nic->now_ps || due_ps_of(turns, &member->path.turn) > nic->now_ps)
        nic->is_out_of_memory |= !due_set(turns, &member->path.turn, ready_ps);
    nic->ports[member->params.plane].priorities |= 1U << member->params.level;
    port_touch(nic, member->params.plane);
    if (!member->has_failed)
        timer_hasten(nic, &member->timer, window_alarm_ps(&member->window));
}

static void ring(struct nic *nic, struct timer *timer)
{
    struct member *member = (struct member *)timer;
    bool awaits_results = member->window.base < member->window.next;

    /* Its own limit is no silence of the tree's. */
    if (!awaits_results && member->allowed_ps >= nic->now_ps)
        window_hear_wait(&member->window, nic->now_ps);
    member->counters.timeouts += awaits_results && window_alarm_ps(&member->window) <= nic->now_ps;
    member->has_failed = !window_ring(&member->window, nic->now_ps);
    review(nic, member);
    if (member->has_failed)
        member->params.ended(member->params.owner, true, nic->now_ps);
}

bool nic_join_tree(struct nic *nic, const struct member_params *params)
{
    struct member *member = calloc(1, sizeof(*member));
    struct listing listing = {listing_key(LISTING_MEMBER, params->tree), member};
    const struct window_params window = {
        .slot_count = params->slot_count,
        .latency_ps = nic->params->latency_ps,
        .first_ask_ps = nic->params->repair_delay_ps,
        .last_ask_ps = nic->params->ack_timeout_ps / 2,
        .patience_ps = (nic->params->retries + UINT64_C(1)) * nic->params->ack_timeout_ps,
    };

    if (!member)
        return false;
    member->timer.rings = ring;
    member->params = *params;
    if (params->limit_bps)
        member->limit = wire_make(params->limit_bps);
    if (window_init(&member->window, &window) && table_add(&nic->directory, &listing))
        return true;
    member_free(member);
    return false;
}

void member_free(struct member *member)
{
    if (member)
        window_free(&member->window);
    free(member);
}

void nic_leave_tree(struct nic *nic, uint32_t tree)
{
    struct member *member = find_member(nic, tree);

    if (!member)
        return;
    due_remove(turns_of(nic, member), &member->path.turn);
    due_remove(&nic->timers, &member->timer.ticket);
    port_touch(nic, member->params.plane);
    nic_unlist(nic, listing_key(LISTING_MEMBER, tree));
    member_free(member);
    nic_settle(nic);
}

void nic_contribute(struct nic *nic, uint32_t tree, uint64_t count, uint64_t ready_ps)
{
    struct member *member = find_member(nic, tree);

    window_post(&member->window, count, ready_ps);
    review(nic, member);
    nic_settle(nic);
}

struct member_counters nic_member_counters(const struct nic *nic, uint32_t tree)
{
    const struct member *member = find_member(nic, tree);

    return member ? member->counters : (struct member_counters){0};
}

static struct packet *make_packet(struct nic *nic, const struct member_params *params,
                                  const struct segment *segment)
{
    const struct nic_link *link = nic->ports[params->plane].link;
    uint32_t bytes = segment_packet_bytes(segment->shape.bytes);
    struct packet *packet = nic->driver.allocate(nic->driver.context, bytes, bytes);

    if (RARELY(!packet)) {
        nic->is_out_of_memory = true;
        return NULL;
    }
    params->fill(params->owner, segment->sequence, segment_data(packet));
    segment_seal(packet, segment,
                 &(struct segment_route){link->book->lid_of_address[params->switch_address],
                                         link->lid, pkey_for(&link->params, params->partition),
                                         params->level, link->params.lane_of_level[params->level]});
    return packet;
}

struct packet *member_take_turn(struct nic *nic, struct path *path)
{
    struct member *member = (struct member *)((uint8_t *)path - offsetof(struct member, path));
    const struct member_params *params = &member->params;
    uint64_t first_new = member->window.next,
             due_ps = due_ps_of(turns_of(nic, member), &path->turn);
    struct segment segment = {.sequence = window_take(&member->window, nic->now_ps),
                              .tree = params->tree,
                              .kind = SEGMENT_CONTRIBUTION};

    segment.shape = params->shape(params->owner, segment.sequence);
    member->counters.sent_packets++;
    if (segment.sequence == first_new)
        member->counters.sent_bytes += segment.shape.bytes;
    else
        member->counters.resent_packets++;
    if (params->limit_bps) {
        uint64_t gap_ps = wire_send_ps(&member->limit, segment_packet_bytes(segment.shape.bytes));

        /* A packet that the port held up for less than a gap costs none of the rate. */
        member->allowed_ps = (nic->now_ps - due_ps < gap_ps ? due_ps : nic->now_ps) + gap_ps;
    }
    due_remove(turns_of(nic, member), &path->turn);
    review(nic, member);
    /* What a port that is not active would have sent is asked for again, like any loss. */
    return nic->ports[params->plane].up ? make_packet(nic, params, &segment) : NULL;
}

bool member_hear(struct nic *nic, const struct heard *heard)
{
    struct member *member = find_member(nic, heard->head.queue_pair);
    struct segment segment;

    if (!member || member->has_failed || heard->plane != member->params.plane ||
        heard->head.peer_address != member->params.switch_address ||
        heard->head.partition != member->params.partition || !segment_read(heard->packet, &segment))
        return false;
    if (segment.kind == SEGMENT_WAIT) {
        window_hear_wait(&member->window, nic->now_ps);
    } else if (window_hear_result(&member->window, segment.sequence, nic->now_ps)) {
        review(nic, member);
        member->params.received(member->params.owner, &segment, heard->packet, nic->now_ps);
        if (window_is_done(&member->window))
            member->params.ended(member->params.owner, false, nic->now_ps);
    } else {
        member->counters.duplicate_packets++;
    }
    return true;
}
