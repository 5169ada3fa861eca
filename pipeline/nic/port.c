#include "pipeline/nic/port.h"

#include "pipeline/nic/channel.h"
#include "pipeline/nic/lanes.h"
#include "pipeline/packet/pause.h"

static uint64_t answer_ready_ps(const struct port_class *class)
{
    return class->answers.head ? class->answers.head->departure_ps : NEVER_PS;
}

uint64_t port_next_start_ps(const struct nic *nic, struct nic_port *port)
{
    uint64_t ready_ps = NEVER_PS;

    if (port->link)
        return lanes_review(nic, port);
    FOR_EACH_BIT (priority, port->priorities) {
        const struct port_class *class = &port->classes[priority];

        ready_ps =
            lesser(ready_ps, greater(lesser(answer_ready_ps(class), due_first_ps(&class->turns)),
                                     class->paused_until_ps));
    }
    return greater(ready_ps, greater(port->wire_free_ps, nic->now_ps));
}

/* Answers go before data, the higher priority first. Paths go in the order that they fell due. */
static struct packet *take_frame(struct nic *nic, struct nic_port *port)
{
    struct port_class *answering = NULL;
    struct path *path = NULL;
    uint64_t turn_ps = nic->now_ps;

    FOR_EACH_BIT (priority, port->priorities) {
        struct port_class *class = &port->classes[priority];

        if (!class->answers.head && !class->turns.count)
            port->priorities &= ~(1U << priority);
        if (class->paused_until_ps > nic->now_ps)
            continue;
        if (class->answers.head && class->answers.head->departure_ps <= nic->now_ps)
            answering = class;
        if (due_first_ps(&class->turns) <= turn_ps) {
            turn_ps = class->turns.items[0].due_ps;
            path = (struct path *)class->turns.items[0].ticket;
        }
    }
    if (!answering)
        return path ? path_take_turn(nic, path) : NULL;

    struct packet *packet = answering->answers.head;

    answering->answers.head = packet->next;
    return packet;
}

void port_serve(struct nic *nic, unsigned plane)
{
    struct nic_port *port = &nic->ports[plane];
    struct packet *packet = port->link ? lanes_take_packet(nic, port) : take_frame(nic, port);

    port_touch(nic, plane);
    if (!packet)
        return;
    packet->departure_ps = nic->now_ps;
    port->wire_free_ps =
        nic->now_ps +
        wire_send_ps(&port->wire, link_wire_bytes(nic->params->mode, packet_length(packet)));
    port->counters.tx_packets++;
    port->counters.tx_bytes += packet_length(packet);
    nic->driver.transmit(nic->driver.context, plane, packet);
}

void port_set_turn(struct nic *nic, struct path *path, uint64_t due_ps)
{
    struct nic_port *port = &nic->ports[path->plane];
    unsigned priority = path->channel->priority;

    nic->is_out_of_memory |= !due_set(&port->classes[priority].turns, &path->turn, due_ps);
    port->priorities |= 1U << priority;
    port_touch(nic, path->plane);
}

void port_cancel_turn(struct nic *nic, struct path *path)
{
    if (!path->turn.place)
        return;
    due_remove(&nic->ports[path->plane].classes[path->channel->priority].turns, &path->turn);
    port_touch(nic, path->plane);
}

void port_queue_answer(struct nic *nic, unsigned plane, struct packet *packet, uint64_t ready_ps)
{
    struct nic_port *port = &nic->ports[plane];

    if (!packet)
        return;
    if (!port->up) {
        nic->driver.release(nic->driver.context, packet);
        return;
    }

    const uint8_t *frame = packet_data(packet);
    unsigned priority =
        port->link ? lrh_service_level(frame)
                   : nic->params->priority_of_dscp[frame[ETHERNET_HEADER_BYTES + IPV4_TOS_AT] >> 2];

    packet->departure_ps = ready_ps;
    line_join(&port->classes[priority].answers, packet);
    port->priorities |= 1U << priority;
    port_touch(nic, plane);
}

unsigned port_for_answer(const struct nic *nic, unsigned plane)
{
    for (unsigned tries = nic->plane_count; tries && !nic->ports[plane].up; tries--)
        plane = (plane + 1) % nic->plane_count;
    return plane;
}

uint64_t port_paused_ps(const struct nic *nic, const struct nic_port *port)
{
    uint64_t until_ps = port->pause_heard_ps;

    for (unsigned priority = 0; priority < PRIORITY_COUNT; priority++)
        until_ps = greater(until_ps, port->classes[priority].paused_until_ps);
    return port->paused_ps + lesser(until_ps, nic->now_ps) - port->pause_heard_ps;
}

static void wind_pause_clock(const struct nic *nic, struct nic_port *port)
{
    port->paused_ps = port_paused_ps(nic, port);
    port->pause_heard_ps = nic->now_ps;
}

bool port_hear_pause(struct nic *nic, const struct packet *packet)
{
    struct nic_port *port = &nic->ports[packet->in_port];
    struct pause_request request;

    if (!pause_decode(packet_data(packet), packet->mbuf.data_len, &request))
        return false;
    wind_pause_clock(nic, port);
    port->counters.pfc_received++;
    FOR_EACH_BIT (priority, request.priorities & nic->params->obeyed_priorities)
        port->classes[priority].paused_until_ps =
            nic->now_ps + wire_time_ps(&port->wire, request.quanta[priority] * PAUSE_QUANTUM_BYTES);
    port_touch(nic, packet->in_port);
    return true;
}

void port_reset(struct nic *nic, unsigned plane)
{
    struct nic_port *port = &nic->ports[plane];

    wind_pause_clock(nic, port);
    for (struct port_class *class = port->classes; class < port->classes + SERVICE_LEVEL_COUNT;
         class ++) {
        while (class->answers.head) {
            struct packet *packet = class->answers.head;

            class->answers.head = packet->next;
            nic->driver.release(nic->driver.context, packet);
        }
        class->paused_until_ps = 0;
    }
    port_touch(nic, plane);
}
