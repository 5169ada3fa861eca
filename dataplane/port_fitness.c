#include "dataplane/port_fitness.h"

#include <stdarg.h>

#include "dataplane/encapsulation.h"

#define BPS_PER_MBPS 1e6

static struct port_demand infiniband_demand(const struct port_params *port)
{
    struct port_demand demand = {.mtu_bytes = port->mtu_bytes, .speed_bps = port->speed_bps};

    for (unsigned lane = 0; lane < port->link.lane_count; lane++)
        demand.promised_frames += frames_promised_by(port->link.lanes[lane].buffer_bytes);
    return demand;
}

struct port_demand port_demand_of(const struct global_params *global,
                                  const struct port_params *port)
{
    if (is_infiniband(global))
        return infiniband_demand(port);
    return (struct port_demand){
        .mtu_bytes = port->mtu_bytes,
        .speed_bps = port->speed_bps,
        .lossless = port->enabled && port_lossless_priorities(global, port),
        .pause_kind = port->flow_control == FLOW_CONTROL_PAUSE ? PROBE_PAUSE : PROBE_PFC,
    };
}

static bool becomes_lossless(const struct port_fitness *port)
{
    return port->now.lossless &&
           (!port->before.lossless || port->before.pause_kind != port->now.pause_kind);
}

static const struct pause_finding *pauses_of(const struct port_fitness *port)
{
    return pause_support_for(&port->device->pauses, port->now.pause_kind);
}

/* Credit would be spent on each packet that is too long, and the sender never told of the loss. */
static bool carries_infiniband(const struct port_fitness *port, struct error *error)
{
    const struct device *device = port->device;
    uint32_t needed_bytes = encapsulation_mtu_bytes(port->now.mtu_bytes);
    uint32_t fitting_bytes = port->now.mtu_bytes;

    if (port->now.mtu_bytes == port->before.mtu_bytes || !device->mtu_bytes ||
        device->mtu_bytes >= needed_bytes)
        return true;
    while (fitting_bytes && encapsulation_mtu_bytes(fitting_bytes) > device->mtu_bytes)
        fitting_bytes /= 2;
    error_format(error, STATUS_BAD_INPUT,
                 "its MTU is %u, and InfiniBand packets of mtu = %u need %u. ", device->mtu_bytes,
                 port->now.mtu_bytes, needed_bytes);
    if (device->params.kind == DEVICE_PCI)
        error_append(error, "Use another NIC");
    else
        error_append(error, "Run `ip link set %s mtu %u`, and the same at the far end",
                     device->params.target, needed_bytes);
    if (fitting_bytes >= MIN_INFINIBAND_MTU_BYTES)
        error_append(error, "; or give the port `mtu = %u`", fitting_bytes);
    return false;
}

bool port_fitness_check(const struct port_fitness *port, struct error *error)
{
    if (port->now.promised_frames)
        return carries_infiniband(port, error);
    if (!becomes_lossless(port) || pauses_of(port)->passage != PAUSES_CANNOT_PASS)
        return true;
    return FAIL(error, STATUS_BAD_INPUT,
                "it cannot be lossless, as pause frames do not pass: %s. Give the port "
                "`flow_control = off` or another device; or `enabled = off`, until "
                "`swctl probe pfc` shows that they do pass",
                pauses_of(port)->reason);
}

__attribute__((format(printf, 3, 4))) static void
warn(const struct port_fitness *port, const struct warning_sink *warnings, const char *format, ...)
{
    char message[ERROR_MESSAGE_BYTES];
    size_t length = (size_t)snprintf(message, sizeof(message), "port %s: ", port->name);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message + length, sizeof(message) - length, format, arguments);
    va_end(arguments);
    warnings->warn(warnings->context, message);
}

const char *room_remedy(const struct device *device)
{
    if (device->params.kind == DEVICE_PACKET)
        return "run it with CAP_NET_ADMIN, or raise net.core.rmem_max";
    if (device->params.kind == DEVICE_TAP)
        return "raise the interface's txqueuelen";
    return device->room_frames < device_ring_frames(device->promised_frames)
               ? "use a NIC with longer rings"
               : "remove the port and add it again, which sizes its ring anew";
}

void port_fitness_warn(const struct port_fitness *port, const struct warning_sink *warnings)
{
    const struct device *device = port->device;
    const struct pause_finding *pauses = pauses_of(port);
    char text[DEVICE_TEXT_BYTES];

    device_format(&device->params, text);
    if (port->now.mtu_bytes != port->before.mtu_bytes && device->mtu_bytes &&
        device->mtu_bytes < port->now.mtu_bytes)
        warn(port, warnings,
             "its mtu is %u, but %s carries %u; larger packets sent to it are lost as "
             "host_tx_error",
             port->now.mtu_bytes, text, device->mtu_bytes);
    if (port->now.promised_frames > port->before.promised_frames && device->room_frames &&
        device->room_frames < port->now.promised_frames)
        warn(port, warnings,
             "its credit lets %u small packets come at once, but %s may hold only %u while the "
             "worker is busy, and the rest would be lost as host_rx_overflow; lower `vl_buffer`, "
             "or %s",
             port->now.promised_frames, text, device->room_frames, room_remedy(device));
    if (port->now.speed_bps != port->before.speed_bps && device->top_speed_bps &&
        device->top_speed_bps < port->now.speed_bps)
        warn(port, warnings,
             "its speed is %g Mb/s, but the link of %s carries at most %g Mb/s, so it drains more "
             "slowly than the model says; lower `speed`, or set `slowdown`",
             (double)port->now.speed_bps / BPS_PER_MBPS, text,
             (double)device->top_speed_bps / BPS_PER_MBPS);
    if (becomes_lossless(port) && pauses->passage == PAUSES_UNKNOWN)
        warn(port, warnings,
             "its lossless priorities may lose packets, as it is not known whether %s passes "
             "pause frames: %s. `swctl probe pfc` finds out",
             text, pauses->reason);
    if (port->now.lossless && pauses->passage == PAUSES_CANNOT_PASS)
        warn(port, warnings, "it is not lossless, as %s no longer passes pause frames: %s", text,
             pauses->reason);
}

void port_fitness_warn_of_node(const struct port_fitness *port, unsigned worker_cpu,
                               int worker_node, bool memory_is_local,
                               const struct warning_sink *warnings)
{
    int node = port->device->numa_node;

    if (node >= 0 && node != worker_node)
        warn(port, warnings,
             "its NIC is on NUMA node %d, but CPU %u, which polls it, is on node %d; that is "
             "slower, so list a CPU of node %d in [dataplane] cpus",
             node, worker_cpu, worker_node, node);
    if (!memory_is_local)
        warn(port, warnings,
             "its NIC is on NUMA node %d, which has too few hugepages, so its packets lie on "
             "another; that is slower",
             node);
}
