#include "tools/send/attachment.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <rte_lcore.h>

#include "dataplane/device/nic.h"
#include "dataplane/eal.h"
#include "dataplane/port_fitness.h"

#define OWN_MBUFS 4096
#define NAP_PS (50 * PS_PER_US) /* for a device that is full, or has no descriptor */

/* More than any device's ring holds. */
#define MOST_DRAINED_BURSTS 4096

static bool start_dpdk(struct attachment *attachment, const struct device_params *params,
                       uint64_t mbufs, struct error *error)
{
    struct eal_settings settings = {.hugepages = params->kind == DEVICE_PCI};
    struct live_params live = {.devices = {*params}};
    cpu_set_t cpus;

    if (sched_getaffinity(0, sizeof(cpus), &cpus) != 0)
        return FAIL(error, STATUS_SYSTEM, "cannot find the CPUs: %s", strerror(errno));
    if (settings.hugepages &&
        !host_has_hugepages(packet_pool_bytes_for(mbufs) + EAL_OWN_BYTES, error))
        return false;
    attachment->eal_started = eal_start(&settings, &cpus, &live, 1, error);
    if (attachment->eal_started)
        attachment->pool = packet_pool_create(settings.hugepages, SOCKET_ID_ANY, error);
    return attachment->pool && packet_pool_grow(attachment->pool, mbufs, error);
}

static bool carries_script(const struct device *device, const struct script *script,
                           struct error *error)
{
    uint32_t needed_bytes = script->longest.length + ENCAPSULATION_BYTES - ETHERNET_HEADER_BYTES;

    if (!device->mtu_bytes || device->mtu_bytes >= needed_bytes)
        return true;
    error_format(error, STATUS_BAD_INPUT, "its MTU is %u, and packet %" PRIu64 " needs %u",
                 device->mtu_bytes, script->longest.number, needed_bytes);
    if (device->params.kind != DEVICE_PCI)
        error_append(error, ". Run `ip link set %s mtu %u`, and the same at the far end",
                     device->params.target,
                     RTE_MAX(needed_bytes, encapsulation_mtu_bytes(MAX_INFINIBAND_MTU_BYTES)));
    return false;
}

/*
 * Linux lets any number of programs have packet sockets on an interface, and two hosts would spend
 * the same credit. An abstract socket's name belongs to the network namespace, as an interface's
 * does.
 */
static bool claim_interface(struct attachment *attachment, const char *name, struct error *error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "sluice-send %.16s", name);
    attachment->claim_fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (attachment->claim_fd >= 0 &&
        bind(attachment->claim_fd, (struct sockaddr *)&address, sizeof(address)) == 0)
        return true;
    if (errno != EADDRINUSE)
        return FAIL(error, STATUS_SYSTEM, "cannot make a socket: %s", strerror(errno));
    return FAIL(error, STATUS_SYSTEM,
                "another `swctl send` is the host on it; one can take both --in and --out");
}

/* An xdp: device takes no frames until it has been told which are Linux's. */
static bool put_in_use(struct device *device, struct error *error)
{
    struct port_params port = {0};
    struct switch_params params = {.ports = &port, .port_count = 1};

    if (!device->driver->prepare)
        return true;
    if (!device->driver->prepare(device, &device->params, &params, error))
        return false;
    device->driver->commit(device, &params, 0, NULL);
    return true;
}

static bool open_device(struct attachment *attachment, struct error *error)
{
    const struct send_options *options = attachment->adapter->options;
    const struct device_params *params = &options->device;
    uint32_t promised_frames = options->lane_count * frames_promised_by(options->lane_buffer_bytes);
    uint64_t mbufs;

    if (!device_check(params, &mbufs, error))
        return false;
    if ((params->kind == DEVICE_PACKET || params->kind == DEVICE_XDP) &&
        !claim_interface(attachment, params->target, error))
        return false;
    if (params->kind == DEVICE_PCI)
        mbufs += nic_mbufs_for_credit(params, promised_frames);
    if (!start_dpdk(attachment, params, mbufs + OWN_MBUFS, error))
        return false;

    struct device *device =
        device_open(params, promised_frames, packet_pool_mempool(attachment->pool), error);

    attachment->device = device;
    if (!device || !carries_script(device, attachment->adapter->script, error) ||
        !put_in_use(device, error))
        return false;
    if (device->room_frames && device->room_frames < promised_frames)
        fprintf(stderr,
                "swctl: warning: credit lets %u small packets come at once, but the device may "
                "hold only %u; lower --vls or --vl-buffer, or %s\n",
                promised_frames, device->room_frames, room_remedy(device));
    return true;
}

bool attachment_open(struct attachment *attachment, struct error *error)
{
    char text[DEVICE_TEXT_BYTES];

    attachment->claim_fd = -1;
    attachment->encapsulation = encapsulation_make();
    if (open_device(attachment, error))
        return true;
    error_prepend(error, "%s: ", device_format(&attachment->adapter->options->device, text));
    return false;
}

static void give_up(struct attachment *attachment, struct packet *packet, enum drop_reason reason)
{
    encapsulation_strip(packet);
    adapter_unsend(attachment->adapter, packet_data(packet), packet_length(packet));
    if (reason != DROP_NONE && packet_length(packet) != CREDIT_PACKET_BYTES)
        attachment->adapter->errors[reason]++;
    packet_free(packet);
}

static void discard_backlog(struct attachment *attachment, enum drop_reason reason)
{
    for (unsigned each = 0; each < attachment->backlog_count; each++)
        give_up(attachment, attachment->backlog[each], reason);
    attachment->backlog_count = 0;
}

void attachment_close(struct attachment *attachment)
{
    discard_backlog(attachment, DROP_NONE);
    if (attachment->device)
        device_close(attachment->device);
    if (attachment->claim_fd >= 0)
        close(attachment->claim_fd);
    packet_pool_destroy(attachment->pool);
    if (attachment->eal_started)
        eal_stop();
}

static bool record(const struct attachment *attachment, const struct packet *packet,
                   struct error *error)
{
    uint8_t joined[UINT16_MAX];
    struct capture_frame frame = {
        .time_ns = attachment->start_ns + attachment->adapter->now_ps / PS_PER_NS,
        .data = rte_pktmbuf_read(&packet->mbuf, 0, packet_length(packet), joined),
        .stored_bytes = packet_length(packet),
        .frame_bytes = packet_length(packet),
    };

    return capture_writer_add(attachment->writer, &frame, error);
}

static bool take_burst(struct attachment *attachment, bool *busy, struct error *error)
{
    struct packet *packets[BURST_PACKETS];
    struct device *device = attachment->device;
    unsigned count = device->driver->receive(device, packets, BURST_PACKETS);
    bool is_well = true;

    for (unsigned each = 0; each < count; each++) {
        if (!encapsulation_unwrap(&attachment->encapsulation, packets[each]))
            attachment->adapter->errors[DROP_NOT_INFINIBAND]++;
        else if (adapter_receive(attachment->adapter, packets[each]) && attachment->writer)
            is_well = is_well && record(attachment, packets[each], error);
        packet_free(packets[each]);
    }
    *busy |= count == BURST_PACKETS;
    return is_well;
}

bool attachment_receive(struct attachment *attachment, bool *busy, struct error *error)
{
    return !attachment->device->link_up || take_burst(attachment, busy, error);
}

static bool fill_backlog(struct attachment *attachment, struct error *error)
{
    struct outgoing outgoing;

    while (attachment->backlog_count < BURST_PACKETS &&
           adapter_next(attachment->adapter, &outgoing)) {
        struct packet *packet =
            packet_from_frame(attachment->device->mempool, outgoing.data, outgoing.length);

        if (!packet) {
            adapter_unsend(attachment->adapter, outgoing.data, outgoing.length);
            return FAIL_NO_MEMORY(error);
        }
        encapsulation_wrap(&attachment->encapsulation, packet);
        attachment->backlog[attachment->backlog_count++] = packet;
    }
    return true;
}

bool attachment_transmit(struct attachment *attachment, bool *busy, struct error *error)
{
    struct device *device = attachment->device;
    struct packet **backlog = attachment->backlog;
    bool refused = false;

    if (!device->link_up)
        return true;
    if (attachment->backlog_count == 0 && !fill_backlog(attachment, error))
        return false;

    unsigned count = attachment->backlog_count;
    unsigned gone = count ? device->driver->transmit(device, backlog, count, &refused) : 0;

    if (refused)
        give_up(attachment, backlog[gone++], DROP_HOST_TX_ERROR);
    attachment->backlog_count -= gone;
    memmove(backlog, backlog + gone, attachment->backlog_count * sizeof(struct packet *));
    *busy |= refused || gone == BURST_PACKETS;
    return true;
}

static void book_losses(uint64_t errors[DROP_REASON_COUNT], struct rx_losses *losses)
{
    errors[DROP_HOST_RX_OVERFLOW] += losses->overflow;
    errors[DROP_HOST_RX_ERROR] += losses->errors;
    errors[DROP_HOST_NO_MEMORY] += losses->no_memory;
    *losses = (struct rx_losses){0};
}

bool attachment_watch(struct attachment *attachment, struct error *error)
{
    struct device *device = attachment->device;
    uint64_t *errors = attachment->adapter->errors;
    bool was_up = device->link_up, has_more = true;

    device->driver->watch(device);
    attachment->has_had_carrier |= was_up || device->link_up;
    book_losses(errors, &device->polled_losses);
    book_losses(errors, &device->watched_losses);
    errors[DROP_HOST_TX_ERROR] += device->sent_losses.packets;
    device->sent_losses = (struct tx_losses){0};
    if (device->link_up || !was_up)
        return true;

    /* What came before the link went is still good. A socket first gives only that news. */
    for (unsigned burst = 0; (has_more || burst == 1) && burst < MOST_DRAINED_BURSTS; burst++) {
        has_more = false;
        if (!take_burst(attachment, &has_more, error))
            return false;
    }
    discard_backlog(attachment, DROP_PORT_DOWN);
    adapter_reset_link(attachment->adapter);
    return true;
}

void attachment_wait(const struct attachment *attachment, uint64_t most_ps)
{
    const struct device *device = attachment->device;
    struct pollfd descriptor = {.fd = device->link_up ? device->poll_fd : -1, .events = POLLIN};

    if (!device->link_up)
        most_ps = UPDATE_PERIOD_PS;
    else if (attachment->backlog_count)
        most_ps = NAP_PS;
    else if (descriptor.fd < 0)
        most_ps = RTE_MIN(most_ps, NAP_PS);

    /* However it ends, the caller looks again. */
    (void)ppoll(&descriptor, 1, &(struct timespec){.tv_nsec = (long)(most_ps / PS_PER_NS)}, NULL);
}
