#include "pipeline/nic/lanes.h"

#include "pipeline/nic/channel.h"
#include "pipeline/nic/members.h"
#include "pipeline/nic/port.h"

/* Nothing acknowledges an update, and an idle link must fall silent for a run to end. */
#define IDLE_REPEATS 32

static unsigned data_lanes(const struct nic_link *link)
{
    return (1U << link->params.lane_count) - 1;
}

static void keep_repeating(const struct nic *nic, struct nic_link *link)
{
    if (!link->repeats_left)
        link->repeat_ps = nic->now_ps + link->period_ps;
    link->repeats_left = IDLE_REPEATS;
}

/* Lanes that are not initialised call until the far end answers. */
static void call(const struct nic *nic, struct nic_link *link)
{
    FOR_EACH_BIT (number, link->is_up && link->params.needs_credit ? data_lanes(link) : 0) {
        if (link->lanes[number].credit.heard_init)
            continue;
        link->owed |= 1U << number;
        keep_repeating(nic, link);
    }
}

void lanes_configure(struct nic *nic, struct nic_port *port)
{
    struct nic_link *link = port->link;
    const struct link_params *params = &link->params;

    link->served = arbiter_configure(&link->arbiter, params);
    link->full_blocks = (uint16_t)blocks_for(nic_frame_bytes(
        nic->params, ROCE_RETH_BYTES + ROCE_IMMEDIATE_BYTES + nic->params->payload_bytes));
    link->period_ps = params->update_period_ps
                          ? params->update_period_ps
                          : wire_time_ps(&port->wire, CREDIT_PERIOD_SYMBOLS * SYMBOL_BYTES);
    link->owed &= data_lanes(link);
    for (unsigned number = 0; number < MAX_DATA_LANES; number++) {
        struct nic_lane *lane = &link->lanes[number];
        uint32_t buffer_bytes = params->lanes[number].buffer_bytes;

        if (number >= params->lane_count)
            credit_reset(&lane->credit);
        lane->credit.size_blocks = buffer_bytes / BLOCK_BYTES;
        lane->update_gap_ps = lesser(
            wire_time_ps(&port->wire, credit_update_gap_bytes(buffer_bytes)), link->period_ps);
    }
    call(nic, link);
}

void lanes_start_full(struct nic_link *link)
{
    FOR_EACH_BIT (number, data_lanes(link))
        credit_start_full(&link->lanes[number].credit,
                          link->params.lanes[number].far_buffer_bytes / BLOCK_BYTES);
    link->owed = link->repeats_left = 0;
}

void lanes_set_link(struct nic *nic, struct nic_link *link, bool up)
{
    link->is_up = up;
    link->counters.link_downs += !up;
    link->params.state = LINK_INIT;
    link->owed = link->repeats_left = 0;
    for (unsigned number = 0; number < MAX_DATA_LANES; number++)
        credit_reset(&link->lanes[number].credit);
    call(nic, link);
}

/* As on a switch, a link that can lose nothing repeats its updates only while it is in use. */
HOT_INLINE void note_traffic(const struct nic *nic, struct nic_link *link)
{
    if (RARELY(link->params.error_rate)) {
        keep_repeating(nic, link);
    } else if (RARELY(nic->now_ps >= link->repeat_ps) && !link->repeats_left) {
        if (link->repeat_ps && nic->now_ps - link->repeat_ps < link->period_ps)
            link->owed = (uint16_t)data_lanes(link);
        link->repeat_ps = nic->now_ps + link->period_ps;
    }
}

static void repeat(const struct nic *nic, struct nic_link *link)
{
    bool may_lose = link->params.error_rate;

    FOR_EACH_BIT (number, data_lanes(link))
        may_lose |= !link->lanes[number].credit.heard_init;
    link->owed = (uint16_t)data_lanes(link);
    link->repeat_ps = nic->now_ps + link->period_ps;
    link->repeats_left = may_lose ? link->repeats_left - 1 : 0;
}

/* When a level's answers and its data could each go. NEVER_PS for what it lacks. */
struct readiness {
    uint64_t answer_ps;
    uint64_t turn_ps;
    uint64_t starved_ps; /* for what has no credit, which is then left out of the two above */
};

/* Data is made only when it can leave, and so waits for the credit of a full packet. */
HOT_INLINE struct readiness readiness_of(const struct nic_port *port, unsigned level)
{
    const struct nic_link *link = port->link;
    const struct port_class *class = &port->classes[level];
    const struct packet *answer = class->answers.head;
    unsigned number = link->params.lane_of_level[level];
    struct readiness ready = {answer ? answer->departure_ps : NEVER_PS, due_first_ps(&class->turns),
                              NEVER_PS};
    uint32_t blocks = 0;

    if (USUALLY(port->up && link->served >> number & 1))
        blocks = link->params.needs_credit ? credit_available_blocks(&link->lanes[number].credit)
                                           : MAX_CREDIT_BLOCKS;
    /* What the software balancer puts on a dead link is lost, and waits for nothing. */
    else if (!port->up)
        return ready;
    if (blocks < link->full_blocks) {
        ready.starved_ps = ready.turn_ps;
        ready.turn_ps = NEVER_PS;
    }
    if (answer && blocks < blocks_for(packet_length(answer))) {
        ready.starved_ps = lesser(ready.starved_ps, ready.answer_ps);
        ready.answer_ps = NEVER_PS;
    }
    return ready;
}

struct credit_wait lanes_wait(const struct nic *nic, const struct nic_port *port)
{
    struct credit_wait wait = port->link->wait;

    if (nic->now_ps > port->link->waits_from_ps) {
        uint64_t waited_ps = nic->now_ps - port->link->waits_from_ps;

        wait.time_ps += waited_ps;
        wait.symbols +=
            (double)waited_ps * (double)port->wire.speed_bps / (8.0 * PS_PER_S * SYMBOL_BYTES);
    }
    return wait;
}

uint64_t lanes_review(const struct nic *nic, struct nic_port *port)
{
    struct nic_link *link = port->link;
    uint64_t free_ps = greater(port->wire_free_ps, nic->now_ps), starved_ps = NEVER_PS;
    uint64_t ready_ps = link->repeats_left ? link->repeat_ps : NEVER_PS;

    FOR_EACH_BIT (number, link->owed)
        ready_ps = lesser(ready_ps, link->lanes[number].update_ps);
    FOR_EACH_BIT (level, port->priorities) {
        struct readiness ready = readiness_of(port, level);

        ready_ps = lesser(ready_ps, lesser(ready.answer_ps, ready.turn_ps));
        starved_ps = lesser(starved_ps, ready.starved_ps);
    }
    link->wait = lanes_wait(nic, port);
    link->waits_from_ps = greater(starved_ps, free_ps);
    return greater(ready_ps, free_ps);
}

static struct packet *tell(struct nic *nic, struct nic_link *link, unsigned number)
{
    struct nic_lane *lane = &link->lanes[number];
    struct packet *packet =
        nic->driver.allocate(nic->driver.context, CREDIT_PACKET_BYTES, CREDIT_PACKET_BYTES);

    if (RARELY(!packet)) {
        nic->is_out_of_memory = true;
        link->owed = 0;
        return NULL;
    }

    struct credit_update update = credit_tell(&lane->credit, number);

    credit_update_encode(&update, packet_data(packet));
    link->counters.xmit_flow_packets++;
    /* An answer's normal packet follows it at once. */
    if (USUALLY(!lane->credit.owes_normal)) {
        link->owed &= ~(1U << number);
        lane->update_ps = nic->now_ps + lane->update_gap_ps;
    }
    return packet;
}

/* Within a lane, answers go before data, and paths in the order that they fell due. */
static struct packet *take_from_lane(struct nic *nic, struct nic_port *port, unsigned levels,
                                     unsigned number)
{
    struct path *path = NULL;
    uint64_t turn_ps = nic->now_ps;

    FOR_EACH_BIT (level, levels) {
        struct port_class *class = &port->classes[level];
        struct readiness ready = readiness_of(port, level);

        if (port->link->params.lane_of_level[level] != number)
            continue;
        if (ready.answer_ps <= nic->now_ps) {
            struct packet *packet = class->answers.head;

            class->answers.head = packet->next;
            return packet;
        }
        if (ready.turn_ps <= turn_ps) {
            turn_ps = ready.turn_ps;
            path = (struct path *)class->turns.items[0].ticket;
        }
    }
    if (!path)
        return NULL;
    return USUALLY(path->channel) ? path_take_turn(nic, path) : member_take_turn(nic, path);
}

static struct packet *take_data(struct nic *nic, struct nic_port *port)
{
    struct nic_link *link = port->link;
    unsigned levels = 0, lanes = 0;

    FOR_EACH_BIT (level, port->priorities) {
        struct readiness ready = readiness_of(port, level);

        if (lesser(ready.answer_ps, ready.turn_ps) <= nic->now_ps) {
            levels |= 1U << level;
            lanes |= 1U << link->params.lane_of_level[level];
        } else if (!port->classes[level].answers.head && !port->classes[level].turns.count) {
            port->priorities &= ~(1U << level);
        }
    }
    if (!lanes)
        return NULL;
    if (RARELY(!port->up))
        return take_from_lane(nic, port, levels, (unsigned)__builtin_ctz(lanes));

    unsigned number = arbiter_choose(&link->arbiter, &link->params, lanes);
    struct packet *packet = take_from_lane(nic, port, levels, number);

    if (!packet)
        return NULL;
    packet_data(packet)[LRH_LANE_AT] = (uint8_t)(number << 4);
    credit_charge(&link->lanes[number].credit, blocks_for(packet_length(packet)));
    arbiter_charge(&link->arbiter, number, packet_length(packet));
    link->counters.xmit_packets++;
    link->counters.xmit_words += packet_length(packet) / 4;
    note_traffic(nic, link);
    return packet;
}

struct packet *lanes_take_packet(struct nic *nic, struct nic_port *port)
{
    struct nic_link *link = port->link;

    if (RARELY(link->repeats_left) && link->repeat_ps <= nic->now_ps)
        repeat(nic, link);
    FOR_EACH_BIT (number, link->owed)
        if (link->lanes[number].update_ps <= nic->now_ps)
            return tell(nic, link, number);
    return take_data(nic, port);
}

static void hear_update(const struct nic *nic, struct nic_link *link, const struct packet *packet)
{
    struct credit_update update;

    link->counters.rcv_flow_packets++;
    if (RARELY(packet->mbuf.data_len < CREDIT_PACKET_BYTES ||
               credit_update_decode(packet_data(packet), &update) != DROP_NONE ||
               update.lane >= link->params.lane_count)) {
        link->counters.rcv_errors++;
        return;
    }

    struct credit *credit = &link->lanes[update.lane].credit;

    credit_hear(credit, &update);
    if (credit_has_news(credit)) {
        link->owed |= 1U << update.lane;
        note_traffic(nic, link);
    }
}

bool lanes_hear(struct nic *nic, const struct packet *packet)
{
    struct nic_link *link = nic->ports[packet->in_port].link;
    uint32_t bytes = packet_length(packet);

    if (RARELY(!link->is_up))
        return false;
    port_touch(nic, packet->in_port);
    if (bytes == CREDIT_PACKET_BYTES) {
        hear_update(nic, link, packet);
        return true;
    }

    unsigned number = packet->mbuf.data_len ? lrh_lane(packet_data(packet)) : MANAGEMENT_LANE;

    link->counters.rcv_packets++;
    link->counters.rcv_words += bytes / 4;
    if (USUALLY(number < link->params.lane_count && link->lanes[number].credit.heard_init)) {
        credit_pass(&link->lanes[number].credit, blocks_for(bytes));
        link->owed |= 1U << number;
        note_traffic(nic, link);
    }
    return false;
}
