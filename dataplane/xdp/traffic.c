#include "dataplane/xdp/traffic.h"

#include <sys/epoll.h>

#include <rte_ether.h>
#include <rte_mbuf.h>

#include "pipeline/packet/offloads.h"

/* A sleeping worker must wake for frames that the interface could not take at once. */
static void send_waiting_frames(struct xdp_traffic *port)
{
    struct xdp_queue *queue = port->attachment.queues;

    xdp_queue_send(queue, &port->device.sent_losses);
    if (queue->has_unsent == port->waits_to_send)
        return;

    struct epoll_event wanted = {.events = EPOLLIN | (queue->has_unsent ? EPOLLOUT : 0)};

    if (epoll_ctl(port->device.poll_fd, EPOLL_CTL_MOD, queue->fd, &wanted) == 0)
        port->waits_to_send = queue->has_unsent;
}

/* A veth lets nothing longer than its MTU through but what the sender left to be cut. */
static bool begin_veth_frame(struct xdp_traffic *port, uint8_t *frame, uint32_t bytes)
{
    uint32_t mtu_bytes = atomic_load_explicit(&port->mtu_bytes, memory_order_relaxed);
    struct virtio_net_hdr offloads = offloads_infer(frame, bytes, mtu_bytes);

    if (offloads.gso_type != VIRTIO_NET_HDR_GSO_NONE) /* its segments outlast the queue's chunk */
        frame = memmove(port->assembly, frame, bytes);
    else if (offloads.flags && bytes > mtu_bytes + FRAME_HEADER_MAX_BYTES)
        return false;
    return segmenter_start(&port->segmenter, &offloads, frame, bytes);
}

static unsigned receive_from(struct xdp_traffic *port, struct xdp_queue *queue,
                             struct packet **packets, unsigned most)
{
    struct device *device = &port->device;
    bool is_veth = port->attachment.facts.is_veth;
    unsigned count = 0;

    while (count < most) {
        const uint8_t *finished;
        uint32_t bytes;

        if (is_veth && segmenter_next(&port->segmenter, &finished, &bytes)) {
            count += device_take_frame(device, finished, bytes, &packets[count]);
            continue;
        }

        uint8_t *frame = xdp_queue_take(queue, port->assembly, &bytes);

        if (!frame)
            break;
        if (bytes < RTE_ETHER_HDR_LEN || (is_veth && !begin_veth_frame(port, frame, bytes)))
            device->polled_losses.errors++;
        else if (!is_veth)
            count += device_take_frame(device, frame, bytes, &packets[count]);
    }
    xdp_queue_give_back(queue);
    return count;
}

unsigned xdp_receive(struct device *device, struct packet **packets, unsigned most)
{
    struct xdp_traffic *port = (struct xdp_traffic *)device;
    struct xdp_queue *queues = port->attachment.queues;
    uint32_t queue_count = port->attachment.queue_count;
    unsigned count = 0;

    if (queues[0].has_unsent)
        send_waiting_frames(port);
    for (uint32_t polled = 0; polled < queue_count && count < most; polled++) {
        port->next_queue = port->next_queue + 1 < queue_count ? port->next_queue + 1 : 0;
        count += receive_from(port, &queues[port->next_queue], packets + count, most - count);
    }
    return count;
}

/* AF_XDP does not check the MTU, and a NIC may hang on a frame that is too long for it. */
static bool fits(const struct packet *packet, uint32_t mtu_bytes)
{
    uint32_t bytes = packet_length(packet);

    if (bytes <= mtu_bytes + RTE_ETHER_HDR_LEN)
        return bytes >= RTE_ETHER_HDR_LEN;

    uint16_t type =
        load_be16(rte_pktmbuf_mtod_offset(&packet->mbuf, const uint8_t *, 2 * RTE_ETHER_ADDR_LEN));

    return (type == RTE_ETHER_TYPE_VLAN || type == RTE_ETHER_TYPE_QINQ) &&
           bytes <= mtu_bytes + RTE_ETHER_HDR_LEN + sizeof(struct rte_vlan_hdr);
}

unsigned xdp_transmit(struct device *device, struct packet **packets, unsigned count, bool *refused)
{
    struct xdp_traffic *port = (struct xdp_traffic *)device;
    uint32_t mtu_bytes = atomic_load_explicit(&port->mtu_bytes, memory_order_relaxed);
    unsigned taken = 0;

    for (; taken < count; taken++) {
        *refused = !fits(packets[taken], mtu_bytes);
        if (*refused || !xdp_queue_put(port->attachment.queues, packets[taken]))
            break;
    }
    send_waiting_frames(port);
    rte_pktmbuf_free_bulk((struct rte_mbuf **)packets, taken);
    return taken;
}
