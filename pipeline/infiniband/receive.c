/* Checks each packet, and charges it to the lane that it came on. */
#include "pipeline/fate.h"
#include "pipeline/infiniband/crc.h"
#include "pipeline/infiniband/discard.h"
#include "pipeline/infiniband/forward.h"
#include "pipeline/infiniband/infiniband.h"
#include "pipeline/infiniband/updates.h"

#define LINK_VERSION_MASK 0x0f

HOT_INLINE bool length_is_sound(const struct link *link, const struct packet *packet)
{
    uint32_t bytes = packet_length(packet);
    uint32_t header_bytes = packet->l3_offset ? packet->l3_offset + BTH_BYTES : LRH_BYTES;
    uint32_t trailer_bytes = packet->l3_offset ? ICRC_BYTES + VCRC_BYTES : VCRC_BYTES;

    return bytes == lrh_packet_bytes(packet_data(packet)) && bytes <= link->max_packet_bytes &&
           bytes >= header_bytes + trailer_bytes && packet->mbuf.data_len >= header_bytes;
}

/* Fills in the packet's notes, and says what is wrong with it. One with no LRH is on no lane. */
HOT_INLINE enum drop_reason inspect(const struct pipeline *pipeline, const struct link *link,
                                    struct packet *packet)
{
    const uint8_t *lrh = packet_data(packet);

    packet->cells = (uint16_t)blocks_for(packet_length(packet));
    packet->flood = NULL;
    packet->edits = 0;
    if (RARELY(packet->mbuf.data_len < LRH_BYTES)) {
        packet->group = packet->mbuf.data_len ? lrh_lane(lrh) : MANAGEMENT_LANE;
        packet->priority = packet->l3_offset = 0;
        return DROP_PACKET_LENGTH_ERROR;
    }
    packet->group = lrh_lane(lrh);
    packet->priority = lrh_service_level(lrh);
    packet->l3_offset = lrh_bth_offset(lrh);
    if (RARELY(!length_is_sound(link, packet)))
        return DROP_PACKET_LENGTH_ERROR;

    unsigned crc_faults = packet_crc_faults(packet);

    if (RARELY(crc_faults & WRONG_VCRC))
        return DROP_VCRC_ERROR;
    if (RARELY(lrh[LRH_LANE_AT] & LINK_VERSION_MASK))
        return DROP_LINK_HEADER_ERROR;
    if (RARELY(!((link->data_lanes | 1U << MANAGEMENT_LANE) >> packet->group & 1)))
        return DROP_VL_UNKNOWN;
    if (RARELY(crc_faults & WRONG_ICRC) && pipeline->global->infiniband.checks_icrc)
        return DROP_ICRC_ERROR;
    return DROP_NONE;
}

NOT_INLINE void take_credit_packet(struct pipeline *pipeline, struct port *port,
                                   struct packet *packet)
{
    struct link *link = port->link;
    struct credit_update update;
    enum drop_reason reason = DROP_PACKET_LENGTH_ERROR;

    link->counters.rcv_flow_packets++;
    if (port_is_struck(port, CREDIT_PACKET_BYTES, packet))
        reason = DROP_LPCRC_ERROR;
    else if (packet->mbuf.data_len == CREDIT_PACKET_BYTES)
        reason = credit_update_decode(packet_data(packet), &update);
    if (!reason && !(link->data_lanes >> update.lane & 1))
        reason = DROP_VL_UNKNOWN;
    if (reason) {
        discard(pipeline, packet, reason, NO_PORT);
        return;
    }
    if (!pipeline->driver.credit_by_call)
        updates_hear(pipeline, port, &update);
    consume_packet(pipeline, packet);
}

void pipeline_hear_credit(struct pipeline *pipeline, uint16_t index,
                          const struct credit_update *update)
{
    struct port *port = &pipeline->ports[index];
    struct link *link = port->link;

    if (!port->up || update->lane >= MAX_DATA_LANES || !(link->data_lanes >> update->lane & 1))
        return;
    link->counters.rcv_flow_packets++;
    if (RARELY(port_is_struck(port, CREDIT_PACKET_BYTES, NULL)))
        count_damage(link);
    else
        updates_hear(pipeline, port, update);
}

/* For a packet that has been counted as received on its lane, and not kept. */
static void refuse_counted(struct pipeline *pipeline, struct port *port, struct packet *packet,
                           enum drop_reason reason)
{
    updates_give_back(pipeline, port->index, packet->group, 0,
                      packet_last_bit_ps(pipeline, packet));
    discard(pipeline, packet, reason, NO_PORT);
}

NOT_INLINE void refuse(struct pipeline *pipeline, struct port *port, struct packet *packet,
                       enum drop_reason reason)
{
    struct credit *credit = &port->link->lanes[packet->group].credit;

    /* Until a lane is initialised, its count has nothing to do with the far end's. */
    if (port->link->data_lanes >> packet->group & 1 && credit->heard_init)
        credit_pass(credit, packet->cells);
    refuse_counted(pipeline, port, packet, reason);
}

NOT_INLINE void take_management(struct pipeline *pipeline, struct port *port, struct packet *packet,
                                struct survey *survey)
{
    struct lane *lane = &port->link->lanes[MANAGEMENT_LANE];

    if (lane->credit.used_blocks >= port->params->link.management_packets) {
        lane->counters.overruns++;
        discard(pipeline, packet, DROP_VL15_OVERFLOW, NO_PORT);
        return;
    }
    lane->credit.used_blocks++;
    lane->counters.rx_packets++;
    forward(pipeline, packet, survey);
}

HOT_INLINE void take_data(struct pipeline *pipeline, struct port *port, struct packet *packet,
                          struct survey *survey)
{
    struct lane *lane = &port->link->lanes[packet->group];
    struct credit *credit = &lane->credit;

    /* While more is free than an update can tell, each arrival is room for another. */
    if (RARELY(credit->size_blocks > credit->used_blocks + MAX_CREDIT_BLOCKS))
        updates_owe(pipeline, port, packet->group, packet_last_bit_ps(pipeline, packet));
    if (RARELY(!credit_admit(credit, packet->cells))) {
        lane->counters.overruns++;
        refuse_counted(pipeline, port, packet, DROP_CREDIT_OVERRUN);
        return;
    }
    lane->counters.rx_packets++;
    if (credit->used_blocks > lane->peak_used_blocks)
        lane->peak_used_blocks = credit->used_blocks;
    forward(pipeline, packet, survey);
}

HOT_INLINE void take_packet(struct pipeline *pipeline, struct packet *packet, struct survey *survey)
{
    struct port *port = &pipeline->ports[packet->in_port];
    struct link *link = port->link;
    uint32_t bytes = packet_length(packet);
    enum drop_reason fault = inspect(pipeline, link, packet);

    port->counters.rx_packets++;
    port->counters.rx_bytes += bytes;
    if (RARELY(!port->up)) {
        discard(pipeline, packet, DROP_PORT_DOWN, NO_PORT);
        return;
    }
    if (RARELY(bytes == CREDIT_PACKET_BYTES)) {
        take_credit_packet(pipeline, port, packet);
        survey_forget(survey);
        return;
    }
    link->counters.rcv_packets++;
    link->counters.rcv_words += bytes / 4;
    /* Its lane may be what was hit, so only the sender's next update can say what was lost. */
    if (RARELY(port->noise.rate) && port_is_struck(port, bytes, packet))
        discard(pipeline, packet, DROP_VCRC_ERROR, NO_PORT);
    else if (RARELY(fault))
        refuse(pipeline, port, packet, fault);
    else if (RARELY(packet->group == MANAGEMENT_LANE))
        take_management(pipeline, port, packet, survey);
    else if (RARELY(link->state < LINK_ARMED || !link->lanes[packet->group].credit.heard_init))
        refuse(pipeline, port, packet, DROP_PORT_NOT_ACTIVE);
    else
        take_data(pipeline, port, packet, survey);
}

void infiniband_receive(struct pipeline *pipeline, struct packet **packets, unsigned count)
{
    struct survey survey;

    survey_forget(&survey);
    /* A NIC leaves the frames in memory, not in our cache. */
    for (unsigned i = 0; i < count; i++)
        __builtin_prefetch(packet_data(packets[i]));
    pipeline->totals.received += count;
    for (unsigned i = 0; i < count; i++) {
        uint64_t arrival_ps = packets[i]->arrival_ps;

        if (arrival_ps != pipeline->now_ps || !time_before(arrival_ps, pipeline->quiet_until_ps)) {
            pipeline_catch_up(pipeline, arrival_ps);
            survey_forget(&survey);
        }
        take_packet(pipeline, packets[i], &survey);
    }
}

void link_take_release(struct pipeline *pipeline, uint16_t port, unsigned lane, uint32_t amount)
{
    updates_give_back(pipeline, port, lane, amount, pipeline->now_ps);
}
