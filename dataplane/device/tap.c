/*
 * tap: a Linux interface whose other end is the port. It offers Linux no offloads, so frames
 * arrive finished. DPDK's driver would stop at 1522 bytes, and lose the interface once it is moved
 * to another namespace.
 */
#include "dataplane/device/tap.h"

#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <linux/if_tun.h>

#include "dataplane/device/gather.h"
#include "dataplane/device/interface.h"
#include "dataplane/encapsulation.h"

#define QUEUE_FRAMES 8192              /* holds the largest window of a default TCP */
#define LONGEST_QUEUE_FRAMES INT16_MAX /* that Linux allows, which is more than any credit */
#define BUSY_RETRY_MS 20
#define BUSY_PATIENCE_MS 1200

struct tap {
    struct device device;
    int fd;
    struct mnl_socket *netlink;
    uint64_t seen_dropped;
    uint8_t frame[UINT16_MAX + FRAME_HEADER_MAX_BYTES]; /* a tap's MTU can be no larger */
};

static const char *advice_for(int cause)
{
    switch (cause) {
    case EPERM:
    case EACCES:
        return "; it takes CAP_NET_ADMIN, or a tap made by `ip tuntap add NAME mode tap user USER`";
    case EBUSY:
        return "; another program has it open";
    case EINVAL:
        return "; an interface of another kind has that name";
    default:
        return "";
    }
}

/*
 * DPDK's vhost thread polls the number of a socket that it has closed for up to a second. If that
 * was next a tap's number, the tap outlives our closing it by as long.
 */
static bool attach(int fd, struct ifreq *request)
{
    for (unsigned waited_ms = 0; ioctl(fd, TUNSETIFF, request) != 0; waited_ms += BUSY_RETRY_MS) {
        if (errno != EBUSY || waited_ms > BUSY_PATIENCE_MS)
            return false;
        usleep(BUSY_RETRY_MS * 1000);
    }
    return true;
}

static bool create(struct tap *tap, struct error *error)
{
    struct ifreq request = {.ifr_flags = IFF_TAP | IFF_NO_PI};

    memcpy(request.ifr_name, tap->device.params.target, IFNAMSIZ - 1);
    tap->fd = open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (tap->fd < 0)
        return FAIL(error, STATUS_SYSTEM, "cannot open /dev/net/tun: %s", strerror(errno));

    /* A tap that was made beforehand keeps the offloads of whoever used it last. */
    if (!attach(tap->fd, &request) || ioctl(tap->fd, TUNSETOFFLOAD, 0UL) != 0)
        return FAIL(error, STATUS_SYSTEM, "cannot make the interface: %s%s", strerror(errno),
                    advice_for(errno));
    tap->device.poll_fd = tap->fd;
    return true;
}

/* For InfiniBand, whatever is put on the interface can then send the largest packets. */
static bool set_up(struct tap *tap)
{
    uint32_t mtu_bytes = encapsulation_mtu_bytes(MAX_INFINIBAND_MTU_BYTES);
    const char *name = tap->device.params.target;
    bool has_credit = tap->device.promised_frames != 0;
    struct interface_state state;

    if (!interface_query(tap->netlink, OWN_NAMESPACE, name, &state))
        return false;
    tap->seen_dropped = state.tx_dropped;
    return (!has_credit || state.mtu_bytes >= mtu_bytes ||
            interface_set_link(tap->netlink, state.index, NULL, mtu_bytes)) &&
           interface_bring_up(tap->netlink, name, has_credit ? LONGEST_QUEUE_FRAMES : QUEUE_FRAMES);
}

static bool tap_open(struct device *device, struct error *error)
{
    struct tap *tap = (struct tap *)device;

    tap->netlink = create(tap, error) ? netlink_open(error) : NULL;
    if (!tap->netlink)
        return false;

    /* Without the right to, it is left as its maker set it up. */
    if (!set_up(tap) && errno != EPERM)
        return FAIL(error, STATUS_SYSTEM, "cannot set the interface up: %s", strerror(errno));
    return true;
}

static void tap_close(struct device *device)
{
    struct tap *tap = (struct tap *)device;

    if (tap->fd >= 0)
        close(tap->fd);
    netlink_close(tap->netlink);
}

/* Follows the interface to wherever it has been moved, under whatever name. */
static void tap_watch(struct device *device)
{
    struct tap *tap = (struct tap *)device;
    struct ifreq request = {0};
    struct interface_state state;

    /* One that exists and is out of our sight may well be forwarding. */
    device->link_up = ioctl(tap->fd, TUNGETIFF, &request) == 0;
    if (!device->link_up)
        return;

    int namespace_fd = ioctl(tap->fd, TUNGETDEVNETNS);

    if (interface_query(tap->netlink, namespace_fd < 0 ? OWN_NAMESPACE : namespace_fd,
                        request.ifr_name, &state)) {
        device->link_up = state.has_carrier;
        device->room_frames = state.queue_frames;
        if (state.tx_dropped > tap->seen_dropped)
            device->watched_losses.overflow += state.tx_dropped - tap->seen_dropped;
        tap->seen_dropped = state.tx_dropped;
    }
    if (namespace_fd >= 0)
        close(namespace_fd);
}

static unsigned tap_receive(struct device *device, struct packet **packets, unsigned most)
{
    struct tap *tap = (struct tap *)device;
    unsigned count = 0;

    for (unsigned tries = 0; tries < most; tries++) {
        ssize_t bytes = read(tap->fd, tap->frame, sizeof(tap->frame));

        if (bytes <= 0)
            break;
        count += device_take_frame(device, tap->frame, (uint32_t)bytes, &packets[count]);
    }
    return count;
}

bool tap_write(struct device *device, const struct packet *packet)
{
    struct iovec parts[GATHER_MAX_PARTS];
    ssize_t written = writev(((struct tap *)device)->fd, parts, (int)packet_gather(packet, parts));

    if (written == 0)
        errno = EMSGSIZE;
    return written > 0;
}

static unsigned tap_transmit(struct device *device, struct packet **packets, unsigned count,
                             bool *refused)
{
    for (unsigned taken = 0; taken < count; taken++) {
        if (!tap_write(device, packets[taken])) {
            *refused = errno != EAGAIN;
            return taken;
        }
        packet_free(packets[taken]);
    }
    return count;
}

const struct device_driver tap_driver = {
    .struct_bytes = sizeof(struct tap),
    .check = interface_check_name,
    .open = tap_open,
    .close = tap_close,
    .watch = tap_watch,
    .receive = tap_receive,
    .transmit = tap_transmit,
};

bool tap_set_carrier(struct device *device, bool on)
{
    return ioctl(((struct tap *)device)->fd, TUNSETCARRIER, &(int){on}) == 0;
}

struct device *tap_open_down(const char *name, struct rte_mempool *mempool, struct error *error)
{
    struct device_params params = {.kind = DEVICE_TAP};

    snprintf(params.target, sizeof(params.target), "%s", name);
    if (!interface_check_name(&params, NULL, error))
        return NULL;

    struct tap *tap = calloc(1, sizeof(*tap));

    if (!tap) {
        FAIL_NO_MEMORY(error);
        return NULL;
    }
    tap->device = (struct device){.driver = &tap_driver, .mempool = mempool, .params = params};
    if (create(tap, error) &&
        (tap_set_carrier(&tap->device, false) ||
         FAIL(error, STATUS_SYSTEM, "cannot set its carrier: %s", strerror(errno))))
        return &tap->device;
    device_close(&tap->device);
    return NULL;
}
