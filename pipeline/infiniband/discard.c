#include "pipeline/infiniband/discard.h"

#include "pipeline/fate.h"
#include "pipeline/infiniband/multicast.h"
#include "pipeline/infiniband/updates.h"

/* The subnet manager's usual setting for both LocalPhyErrors and OverrunErrors. */
#define ERROR_THRESHOLD 8

/* The level rises with each damaged packet, and falls with each sound one. */
void count_damage(struct link *link)
{
    struct error_runs *runs = &link->runs;
    uint64_t packets = link->counters.rcv_packets + link->counters.rcv_flow_packets;
    uint64_t sound = packets - runs->packets_at_damage - 1;

    link->counters.rcv_errors++;
    link->counters.local_physical_errors++;
    runs->packets_at_damage = packets;
    runs->damage_level = (uint8_t)(sound < runs->damage_level ? runs->damage_level - sound : 0) + 1;
    if (runs->damage_level > ERROR_THRESHOLD) {
        link->counters.local_link_integrity_errors++;
        runs->damage_level = 0;
    }
}

/* Overruns are excessive when so many update periods in a row have had one. */
static void count_overrun(struct link *link, uint64_t now_ps)
{
    struct error_runs *runs = &link->runs;

    link->counters.rcv_errors++;
    link->counters.buffer_overruns++;
    if (time_before(now_ps, runs->overrun_period_end_ps))
        return;
    if (now_ps - runs->overrun_period_end_ps >= link->period_ps || !runs->overrun_periods) {
        runs->overrun_periods = 0;
        runs->overrun_period_end_ps = now_ps;
    }
    runs->overrun_period_end_ps += link->period_ps;
    if (++runs->overrun_periods == ERROR_THRESHOLD) {
        link->counters.excessive_overruns++;
        runs->overrun_periods = 0;
    }
}

static void count_at_ingress(struct link *link, enum drop_reason reason, uint64_t now_ps)
{
    struct link_counters *counters = &link->counters;

    switch (reason) {
    case DROP_VCRC_ERROR:
    case DROP_ICRC_ERROR:
    case DROP_LPCRC_ERROR:
        count_damage(link);
        break;
    case DROP_PACKET_LENGTH_ERROR:
    case DROP_LINK_HEADER_ERROR:
    case DROP_VL_UNKNOWN:
        counters->rcv_errors++;
        counters->malformed_packets++;
        break;
    case DROP_CREDIT_OVERRUN:
        count_overrun(link, now_ps);
        break;
    case DROP_VL15_OVERFLOW:
        counters->vl15_dropped++;
        break;
    case DROP_INGRESS_PKEY_VIOLATION:
        counters->rcv_constraint_errors++;
        break;
    case DROP_DLID_UNMAPPED:
    case DROP_DLID_LOOPING:
    case DROP_SL_UNMAPPED:
        counters->rcv_switch_relay_errors++;
        counters->dlid_mapping_errors += reason == DROP_DLID_UNMAPPED;
        counters->looping_errors += reason == DROP_DLID_LOOPING;
        counters->vl_mapping_errors += reason == DROP_SL_UNMAPPED;
        break;
    default:
        break;
    }
}

static void count_at_egress(struct link_counters *counters, enum drop_reason reason)
{
    if (reason == DROP_SL_UNMAPPED || reason == DROP_HOST_NO_MEMORY)
        return;
    if (reason == DROP_EGRESS_PKEY_VIOLATION) {
        counters->xmit_constraint_errors++;
        return;
    }
    counters->xmit_discards++;
    counters->inactive_discards += reason == DROP_PORT_DOWN || reason == DROP_PORT_NOT_ACTIVE;
    counters->neighbor_mtu_discards += reason == DROP_NEIGHBOR_MTU;
    counters->switch_lifetime_discards += reason == DROP_SWITCH_LIFETIME;
    counters->head_lifetime_discards += reason == DROP_HOQ_LIFETIME || reason == DROP_VL_STALLED;
}

static void count(struct pipeline *pipeline, const struct packet *packet, enum drop_reason reason,
                  uint16_t out_port)
{
    if (packet->in_port != NO_PORT)
        count_at_ingress(pipeline->ports[packet->in_port].link, reason, pipeline->now_ps);
    if (out_port != NO_PORT)
        count_at_egress(&pipeline->ports[out_port].link->counters, reason);
}

void discard(struct pipeline *pipeline, struct packet *packet, enum drop_reason reason,
             uint16_t out_port)
{
    count(pipeline, packet, reason, out_port);
    drop_packet(pipeline, packet, reason, out_port);
}

void discard_admitted(struct pipeline *pipeline, struct packet *packet, enum drop_reason reason,
                      uint16_t out_port)
{
    /* One that is dropped as it comes in frees its room no sooner than it has all come. */
    uint64_t ready_ps = packet->arrival_ps == pipeline->now_ps
                            ? packet_last_bit_ps(pipeline, packet)
                            : pipeline->now_ps;

    if (!packet->flood) {
        updates_give_back(pipeline, packet->in_port, packet->group, packet_lane_amount(packet),
                          ready_ps);
        discard(pipeline, packet, reason, out_port);
        return;
    }
    count(pipeline, packet, reason, out_port);
    drop_packet_for(pipeline, packet,
                    &(struct drop_cause){
                        .reason = reason, .out_port = out_port, .stored = packet->flood->stored});
    if (multicast_let_go(pipeline, packet->flood))
        updates_give_back(pipeline, packet->in_port, packet->group, packet->cells, ready_ps);
    free(packet);
}
