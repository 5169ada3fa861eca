/* What a switch's management agent needs of its ports. */
#include "pipeline/fate.h"
#include "pipeline/infiniband/discard.h"
#include "pipeline/infiniband/lane_queue.h"

#define MAX_QUEUED_MANAGEMENT_PACKETS 64

void pipeline_send_management(struct pipeline *pipeline, uint16_t index, const uint8_t *bytes,
                              uint32_t length)
{
    struct port *port = &pipeline->ports[index];
    struct packet *packet = generate_bare_packet(pipeline, length, pipeline->now_ps);

    if (!packet)
        return;
    memcpy(packet_data(packet), bytes, length);
    packet->cells = (uint16_t)blocks_for(length);
    packet->group = packet->out_lane = MANAGEMENT_LANE;
    packet->l3_offset = (uint8_t)lrh_bth_offset(bytes);
    packet->departure_ps = pipeline->now_ps;
    if (port->link->lanes[MANAGEMENT_LANE].queued_packets < MAX_QUEUED_MANAGEMENT_PACKETS)
        lane_queue_join(pipeline, port, packet);
    else
        discard(pipeline, packet, DROP_VL15_OVERFLOW, index);
}

struct link_status pipeline_link_status(const struct pipeline *pipeline, uint16_t index)
{
    const struct port *port = &pipeline->ports[index];
    const struct link *link = port->link;

    return (struct link_status){
        .heard_packets = link->counters.rcv_packets + link->counters.rcv_flow_packets,
        .restarts = (uint32_t)(link->counters.link_downs + link->counters.link_error_recoveries),
        .is_trained = port->up && link->lanes[0].credit.heard_init,
    };
}
