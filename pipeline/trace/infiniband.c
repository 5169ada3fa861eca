#include "pipeline/trace/steps.h"

#define MOST_SHOWN_PORTS 32
#define PSN_MASK 0xffffff

static void say_headers(struct trace *trace, const struct packet *packet)
{
    const uint8_t *lrh = packet_data(packet), *bth = lrh + lrh_bth_offset(lrh);

    trace_say(trace, "parse", "LID %u > %u, SL %u, VL %u%s", load_be16(lrh + LRH_SLID_AT),
              lrh_dlid(lrh), lrh_service_level(lrh), lrh_lane(lrh),
              lrh_next_header(lrh) == NEXT_GRH ? ", with a GRH" : "");
    if (bth != lrh && packet->mbuf.data_len >= bth - lrh + BTH_BYTES)
        trace_say(trace, "parse", "Opcode 0x%02x, P_Key 0x%04x, queue pair 0x%06x, PSN %u", bth[0],
                  load_be16(bth + BTH_PKEY_AT), load_be32(bth + 4) & PSN_MASK,
                  load_be32(bth + 8) & PSN_MASK);
}

static void say_ports(struct trace *trace, const struct pipeline *pipeline, uint16_t dlid,
                      const struct port_set_params *set)
{
    const uint16_t *members = &pipeline->plan->params->set_members[set->first_member];

    if (lid_is_multicast(dlid))
        trace_add(trace, "is a multicast group of %u ports", set->member_count);
    else if (set->member_count == 1)
        trace_add(trace, "is by %s", pipeline->ports[members[0]].params->name);
    else
        trace_add(trace, "is by one of %u ports, %s%s", set->member_count,
                  set->balance == BALANCE_HASH ? "by the hash of its flow"
                                               : "the one by which it would be gone soonest",
                  set->eligible == ELIGIBLE_ALL ? "" : " if it is marked, and else the first");
    for (unsigned member = 0;
         set->member_count > 1 && member < set->member_count && member < MOST_SHOWN_PORTS;
         member++) {
        const struct port *port = &pipeline->ports[members[member]];
        uint32_t blocks = 0;

        for (unsigned lane = 0; lane < LANE_COUNT; lane++)
            blocks += depth_of(port, lane);
        trace_say(trace, "port", "%s is %s, with %u blocks queued%s", port->params->name,
                  link_state_name(port->link->state), blocks,
                  port->link->starved ? " and a starved lane" : "");
    }
}

void say_infiniband_lookups(struct trace *trace, const struct pipeline *pipeline,
                            const struct packet *packet, struct forecast *forecast)
{
    const struct infiniband_tables *tables = &pipeline->plan->infiniband;
    const struct link *link = pipeline->ports[packet->in_port].link;
    const uint8_t *lrh = packet_data(packet);

    if (packet_length(packet) == CREDIT_PACKET_BYTES)
        trace_say(trace, "parse", "A flow-control packet, which is for the port itself");
    forecast->first_lookup = trace->step_count;
    if (packet->mbuf.data_len < LRH_BYTES)
        return;

    const struct credit *credit = &link->lanes[lrh_lane(lrh)].credit;
    uint16_t dlid = lrh_dlid(lrh);
    uint16_t set = lid_is_multicast(dlid)
                       ? lid_table_find(&tables->multicast, dlid - FIRST_MULTICAST_LID)
                       : lid_table_find(&tables->unicast, dlid);

    say_headers(trace, packet);
    if (link->data_lanes >> lrh_lane(lrh) & 1)
        trace_say(trace, "credit", "It takes %u blocks of VL%u's buffer, which holds %u of %u",
                  blocks_for(packet_length(packet)), lrh_lane(lrh), credit->used_blocks,
                  credit->size_blocks);
    forecast->first_lookup = trace->step_count;
    trace_say(trace, "table", "LID %u ", dlid);
    if (dlid && dlid == pipeline->global->infiniband.lid)
        trace_add(trace, "is the switch's own");
    else if (set == NO_PORT_SET)
        trace_add(trace, "has no entry");
    else
        say_ports(trace, pipeline, dlid, &pipeline->plan->params->port_sets[set]);
}

void say_infiniband_queue(struct trace *trace, const struct port *port, unsigned number,
                          uint32_t ahead_blocks)
{
    const struct link *link = port->link;

    trace_say(trace, "queue", "It waits on VL%u of %s behind %u blocks", number, port->params->name,
              ahead_blocks);
    if (number != MANAGEMENT_LANE && link->needs_credit && !port->remote)
        trace_add(trace, "; the lane has credit for %u",
                  credit_available_blocks(&link->lanes[number].credit));
    if (link->starved >> number & 1)
        trace_add(trace, ", and is starved");
}

bool say_infiniband_edits(struct trace *trace, const struct head *in, const struct head *out)
{
    unsigned flags_at = lrh_bth_offset(in->bytes) + BTH_CONGESTION_AT;
    bool is_marked =
        lrh_bth_offset(in->bytes) && out->bytes[flags_at] & ~in->bytes[flags_at] & BTH_FECN;

    if (is_marked)
        trace_say(trace, "mark", "FECN is set");
    if (lrh_lane(in->bytes) != lrh_lane(out->bytes))
        trace_say(trace, "edit", "Its lane becomes VL%u", lrh_lane(out->bytes));
    return is_marked;
}
