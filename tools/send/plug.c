#include "tools/send/plug.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <rte_lcore.h>

#include "dataplane/device/nic.h"
#include "dataplane/eal.h"

#define OWN_MBUFS 4096
#define NAP_PS (50 * PS_PER_US) /* for a device that is full, or has no descriptor */

static bool start_dpdk(struct plug *plug, const struct device_params *params, uint64_t mbufs,
                       struct error *error)
{
    struct eal_settings settings = {.hugepages = params->kind == DEVICE_PCI};
    struct live_params live = {.devices = {*params}};
    cpu_set_t cpus;

    if (sched_getaffinity(0, sizeof(cpus), &cpus) != 0)
        return FAIL(error, STATUS_SYSTEM, "cannot find the CPUs: %s", strerror(errno));
    if (settings.hugepages &&
        !host_has_hugepages(packet_pool_bytes_for(mbufs) + EAL_OWN_BYTES, error))
        return false;
    plug->eal_started = eal_start(&settings, &cpus, &live, 1, error);
    if (plug->eal_started)
        plug->pool = packet_pool_create(settings.hugepages, SOCKET_ID_ANY, error);
    return plug->pool && packet_pool_grow(plug->pool, mbufs, error);
}

/*
 * Linux lets any number of programs have packet sockets on an interface, and two hosts would spend
 * the same credit or line rate. An abstract socket's name belongs to the network namespace, as an
 * interface's does.
 */
static bool claim_interface(struct plug *plug, const char *name, struct error *error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "sluice-send %.16s", name);
    plug->claim_fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    plug->has_claim_fd = plug->claim_fd >= 0;
    if (plug->has_claim_fd &&
        bind(plug->claim_fd, (struct sockaddr *)&address, sizeof(address)) == 0)
        return true;
    if (errno != EADDRINUSE)
        return FAIL(error, STATUS_SYSTEM, "cannot make a socket: %s", strerror(errno));
    return FAIL(
        error, STATUS_SYSTEM,
        "another `swctl send` or `swctl host` is the host on it; one can both send and receive");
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

bool plug_open(struct plug *plug, const struct device_params *params, uint32_t promised_frames,
               struct error *error)
{
    uint64_t mbufs;

    if (!device_check(params, &mbufs, error))
        return false;
    if ((params->kind == DEVICE_PACKET || params->kind == DEVICE_XDP) &&
        !claim_interface(plug, params->target, error))
        return false;
    if (params->kind == DEVICE_PCI)
        mbufs += nic_mbufs_for_credit(params, promised_frames);
    if (!start_dpdk(plug, params, mbufs + OWN_MBUFS, error))
        return false;
    plug->device = device_open(params, promised_frames, packet_pool_mempool(plug->pool), error);
    return plug->device && put_in_use(plug->device, error);
}

void plug_close(struct plug *plug)
{
    if (plug->device)
        device_close(plug->device);
    if (plug->has_claim_fd)
        close(plug->claim_fd);
    packet_pool_destroy(plug->pool);
    if (plug->eal_started)
        eal_stop();
}

static void book_losses(uint64_t errors[DROP_REASON_COUNT], struct rx_losses *losses)
{
    errors[DROP_HOST_RX_OVERFLOW] += losses->overflow;
    errors[DROP_HOST_RX_ERROR] += losses->errors;
    errors[DROP_HOST_NO_MEMORY] += losses->no_memory;
    *losses = (struct rx_losses){0};
}

void plug_watch(struct plug *plug, uint64_t errors[DROP_REASON_COUNT])
{
    struct device *device = plug->device;

    plug->has_had_carrier |= device->link_up;
    device->driver->watch(device);
    plug->has_had_carrier |= device->link_up;
    book_losses(errors, &device->polled_losses);
    book_losses(errors, &device->watched_losses);
    errors[DROP_HOST_TX_ERROR] += device->sent_losses.packets;
    device->sent_losses = (struct tx_losses){0};
}

void plug_wait(const struct plug *plug, bool is_full, uint64_t most_ps)
{
    const struct device *device = plug->device;
    struct pollfd descriptor = {.fd = device->link_up ? device->poll_fd : -1, .events = POLLIN};

    if (device->link_up && is_full)
        most_ps = NAP_PS;
    else if (device->link_up && descriptor.fd < 0)
        most_ps = RTE_MIN(most_ps, NAP_PS);

    /* However it ends, the caller looks again. */
    (void)ppoll(&descriptor, 1, &(struct timespec){.tv_nsec = (long)(most_ps / PS_PER_NS)}, NULL);
}

const char *plug_carrier_advice(const struct device_params *device)
{
    if (device->kind != DEVICE_MEMIF && device->kind != DEVICE_VHOST)
        return "the device has no carrier; set both ends of the link up";
    return device->is_client ? "nothing answered on the socket; start the switch, with the port's "
                               "`role = server`, or give --role server"
                             : "nothing connected to the socket; give the port `role = client`";
}
