/*
 * packet: an existing Linux interface, through an AF_PACKET socket. Linux hands over frames with
 * their offloads still to be done, and with the outer tag taken off; a virtio header and auxiliary
 * data say how to finish them. DPDK's af_packet driver asks for neither.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/if_ether.h>
#include <linux/if_packet.h>

#include "dataplane/device/gather.h"
#include "dataplane/device/interface.h"
#include "pipeline/packet/segmenter.h"

/* Nothing slows a veth's sender, so this must hold the largest window of a default TCP. */
#define RECEIVE_BUFFER_BYTES (16 << 20)
#define CHARGED_FRAME_BYTES 2560 /* what Linux counts against it for a short frame, at most */
#define LARGEST_OFFLOAD_BYTES (UINT16_MAX + 64)
#define TAG_BYTES 4

/* What one recvmsg fills. */
struct arrival {
    struct iovec parts[2];
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct tpacket_auxdata))];
    struct virtio_net_hdr offloads;
    uint8_t frame[LARGEST_OFFLOAD_BYTES];
};

struct packet_socket {
    struct device device;
    int fd;

    /* The main thread's. */
    struct mnl_socket *netlink;
    int bound_index;

    /* The worker's: a batch from the kernel, which is cut into frames as they are asked for. */
    struct segmenter segmenter;
    uint16_t tag[2]; /* of the arrival being cut, as on the wire; zeros for none */
    unsigned batch_size;
    unsigned next_arrival;
    struct mmsghdr messages[BURST_PACKETS];
    struct arrival arrivals[BURST_PACKETS];
};

static bool set_option(int fd, int level, int name, int value)
{
    return setsockopt(fd, level, name, &value, sizeof(value)) == 0;
}

/* Without CAP_NET_ADMIN, net.core.rmem_max limits the buffer. Linux doubles what it is asked for.
 */
static bool size_buffer(struct packet_socket *port)
{
    int bytes = port->device.promised_frames ? MOST_ROOM_FRAMES * CHARGED_FRAME_BYTES / 2
                                             : RECEIVE_BUFFER_BYTES;
    socklen_t length = sizeof(bytes);

    if ((!set_option(port->fd, SOL_SOCKET, SO_RCVBUFFORCE, bytes) &&
         !set_option(port->fd, SOL_SOCKET, SO_RCVBUF, bytes)) ||
        getsockopt(port->fd, SOL_SOCKET, SO_RCVBUF, &bytes, &length) != 0)
        return false;
    port->device.room_frames = 1 + (uint32_t)bytes / CHARGED_FRAME_BYTES;
    return true;
}

static bool set_options(int fd)
{
    return set_option(fd, SOL_PACKET, PACKET_VNET_HDR, 1) &&
           set_option(fd, SOL_PACKET, PACKET_AUXDATA, 1) &&
           set_option(fd, SOL_PACKET, PACKET_IGNORE_OUTGOING, 1);
}

/* Linux ends the promiscuous mode when the socket closes, however we stop. */
static bool bind_to(struct packet_socket *port, int index)
{
    struct sockaddr_ll address = {
        .sll_family = AF_PACKET,
        .sll_protocol = htons(ETH_P_ALL),
        .sll_ifindex = index,
    };
    struct packet_mreq everything = {.mr_ifindex = index, .mr_type = PACKET_MR_PROMISC};

    if (bind(port->fd, (struct sockaddr *)&address, sizeof(address)) != 0 ||
        setsockopt(port->fd, SOL_PACKET, PACKET_ADD_MEMBERSHIP, &everything, sizeof(everything)))
        return false;
    port->bound_index = index;
    return true;
}

static void prepare_messages(struct packet_socket *port)
{
    for (unsigned index = 0; index < BURST_PACKETS; index++) {
        struct arrival *arrival = &port->arrivals[index];

        arrival->parts[0] = (struct iovec){&arrival->offloads, sizeof(arrival->offloads)};
        arrival->parts[1] = (struct iovec){arrival->frame, sizeof(arrival->frame)};
        port->messages[index].msg_hdr = (struct msghdr){
            .msg_iov = arrival->parts,
            .msg_iovlen = 2,
            .msg_control = arrival->control,
            .msg_controllen = sizeof(arrival->control),
        };
    }
}

static bool packet_open(struct device *device, struct error *error)
{
    struct packet_socket *port = (struct packet_socket *)device;
    struct interface_state state;

    port->fd = -1;
    port->netlink = netlink_open(error);
    if (!port->netlink)
        return false;
    if (!interface_query(port->netlink, OWN_NAMESPACE, device->params.target, &state))
        return FAIL(error, STATUS_SYSTEM, "%s",
                    errno == ENODEV ? "there is no such interface in this network namespace"
                                    : strerror(errno));
    if (!state.is_ethernet)
        return FAIL(error, STATUS_BAD_INPUT, "it is not an Ethernet interface");
    port->fd = socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (port->fd < 0 || !set_options(port->fd) || !size_buffer(port) || !bind_to(port, state.index))
        return FAIL(error, STATUS_SYSTEM, "cannot open a packet socket: %s%s", strerror(errno),
                    errno == EPERM ? "; it takes root, or CAP_NET_RAW" : "");
    prepare_messages(port);
    device->poll_fd = port->fd;
    return true;
}

static void packet_close(struct device *device)
{
    struct packet_socket *port = (struct packet_socket *)device;

    if (port->fd >= 0)
        close(port->fd);
    netlink_close(port->netlink);
}

/* An interface that was deleted and made again is taken up again, as a container's restart does. */
static void packet_watch(struct device *device)
{
    struct packet_socket *port = (struct packet_socket *)device;
    struct interface_state state;
    struct tpacket_stats statistics;
    socklen_t length = sizeof(statistics);

    if (getsockopt(port->fd, SOL_PACKET, PACKET_STATISTICS, &statistics, &length) == 0)
        device->watched_losses.overflow += statistics.tp_drops;
    if (!interface_query(port->netlink, OWN_NAMESPACE, device->params.target, &state)) {
        device->link_up = false;
        port->bound_index = 0;
        return;
    }
    device->link_up =
        (state.index == port->bound_index || (state.is_ethernet && bind_to(port, state.index))) &&
        state.has_carrier;
    device->mtu_bytes = state.mtu_bytes;
}

static bool read_batch(struct packet_socket *port)
{
    int count = recvmmsg(port->fd, port->messages, BURST_PACKETS, 0, NULL);

    /* That is how Linux discards an offload that a virtio header cannot describe. */
    if (count < 0 && errno == EINVAL)
        port->device.polled_losses.errors++;
    port->batch_size = count < 0 ? 0 : (unsigned)count;
    port->next_arrival = 0;
    return count > 0;
}

static void read_tag(struct msghdr *header, uint16_t tag[2])
{
    const struct cmsghdr *control = CMSG_FIRSTHDR(header);
    struct tpacket_auxdata data = {0};

    if (control && control->cmsg_level == SOL_PACKET && control->cmsg_type == PACKET_AUXDATA)
        memcpy(&data, CMSG_DATA(control), sizeof(data));
    tag[0] = tag[1] = 0;
    if (data.tp_status & TP_STATUS_VLAN_VALID) {
        tag[0] =
            htons(data.tp_status & TP_STATUS_VLAN_TPID_VALID ? data.tp_vlan_tpid : ETH_P_8021Q);
        tag[1] = htons(data.tp_vlan_tci);
    }
}

static void begin_arrival(struct packet_socket *port)
{
    struct mmsghdr *message = &port->messages[port->next_arrival];
    struct arrival *arrival = &port->arrivals[port->next_arrival++];

    read_tag(&message->msg_hdr, port->tag);
    message->msg_hdr.msg_controllen = sizeof(arrival->control);
    if (message->msg_hdr.msg_flags & MSG_TRUNC ||
        message->msg_len < sizeof(arrival->offloads) + ETH_HLEN ||
        !segmenter_start(&port->segmenter, &arrival->offloads, arrival->frame,
                         message->msg_len - sizeof(arrival->offloads)))
        port->device.polled_losses.errors++;
}

static void restore_tag(struct packet *packet, const uint16_t tag[2])
{
    uint8_t *frame = (uint8_t *)rte_pktmbuf_prepend(&packet->mbuf, TAG_BYTES);

    if (!frame) /* a new mbuf always has the room */
        return;
    memmove(frame, frame + TAG_BYTES, 2 * ETH_ALEN);
    memcpy(frame + 2 * ETH_ALEN, tag, TAG_BYTES);
}

static unsigned packet_receive(struct device *device, struct packet **packets, unsigned most)
{
    struct packet_socket *port = (struct packet_socket *)device;
    bool has_read = false;
    unsigned count = 0;

    while (count < most) {
        const uint8_t *frame;
        uint32_t bytes;

        if (segmenter_next(&port->segmenter, &frame, &bytes)) {
            unsigned taken = device_take_frame(device, frame, bytes, &packets[count]);

            if (taken && port->tag[0])
                restore_tag(packets[count], port->tag);
            count += taken;
        } else if (port->next_arrival < port->batch_size) {
            begin_arrival(port);
        } else if (has_read || !read_batch(port)) {
            break;
        } else {
            has_read = true;
        }
    }
    return count;
}

static unsigned packet_transmit(struct device *device, struct packet **packets, unsigned count,
                                bool *refused)
{
    const struct packet_socket *port = (struct packet_socket *)device;
    struct virtio_net_hdr no_offloads = {0};
    struct iovec parts[BURST_PACKETS][1 + GATHER_MAX_PARTS];
    struct mmsghdr messages[BURST_PACKETS];
    unsigned taken = 0;

    for (unsigned index = 0; index < count; index++) {
        parts[index][0] = (struct iovec){&no_offloads, sizeof(no_offloads)};
        messages[index].msg_hdr = (struct msghdr){
            .msg_iov = parts[index],
            .msg_iovlen = 1 + packet_gather(packets[index], &parts[index][1]),
        };
    }

    /* After a short send, only trying the rest again tells why. */
    while (taken < count) {
        int sent = sendmmsg(port->fd, messages + taken, count - taken, 0);

        if (sent <= 0) {
            *refused = errno != EAGAIN;
            break;
        }
        taken += (unsigned)sent;
    }
    rte_pktmbuf_free_bulk((struct rte_mbuf **)packets, taken);
    return taken;
}

const struct device_driver packet_driver = {
    .struct_bytes = sizeof(struct packet_socket),
    .check = interface_check_name,
    .open = packet_open,
    .close = packet_close,
    .watch = packet_watch,
    .receive = packet_receive,
    .transmit = packet_transmit,
};
