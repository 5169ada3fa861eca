#include "dataplane/host_set.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "dataplane/device/tap.h"

struct host_interface {
    struct device *tap;
    struct mnl_socket *netlink;
    int index;
    bool port_enabled;
    bool has_carrier;
    bool is_lost;
    bool was_up; /* as `ip link set` leaves it */
    struct host_setup setup;
};

static const char *name_of(const struct host_interface *host)
{
    return host->tap->params.target;
}

/* False if someone has deleted, renamed or moved it. */
static bool query(const struct host_interface *host, struct interface_state *state)
{
    return interface_query(host->netlink, OWN_NAMESPACE, name_of(host), state) &&
           state->index == host->index;
}

static bool apply(struct host_interface *host, const struct host_setup *setup, struct error *error)
{
    if (!host_setup_apply(host->netlink, name_of(host), host->index, &host->setup, setup, error))
        return false;
    memmove(&host->setup, setup, sizeof(*setup));
    return true;
}

static bool make(struct host_interface *host, const char *name, const struct host_setup *setup,
                 struct rte_mempool *mempool, struct error *error)
{
    struct interface_state state;

    host->tap = tap_open_down(name, mempool, error);
    host->netlink = host->tap ? netlink_open(error) : NULL;
    if (!host->netlink)
        return false;
    if (!interface_query(host->netlink, OWN_NAMESPACE, name, &state))
        return FAIL(error, STATUS_SYSTEM, "cannot find the interface: %s", strerror(errno));
    host->index = state.index;
    host->was_up = true;
    return apply(host, setup, error);
}

static bool has(const struct host_set *set, const struct host_interface *host)
{
    for (unsigned port = 0; port < MAX_LIVE_PORTS; port++)
        if (set->interfaces[port] == host)
            return true;
    return false;
}

static struct host_interface *find_kept(const struct host_set *set, const struct host_set *running,
                                        const char *name)
{
    struct interface_state state;

    for (unsigned port = 0; port < MAX_LIVE_PORTS; port++) {
        struct host_interface *host = running->interfaces[port];

        if (host && strcmp(name_of(host), name) == 0 && !has(set, host) && query(host, &state))
            return host;
    }
    return NULL;
}

static void blame(const struct switch_params *params, unsigned port, const char *name,
                  struct error *error)
{
    error_prepend(error, "port %s: host_interface %.*s: ", params->ports[port].name,
                  INTERFACE_NAME_BYTES, name);
}

bool host_set_open(struct host_set *set, const struct host_set *running,
                   const struct switch_params *params, const struct live_params *live,
                   struct rte_mempool *mempool, struct error *error)
{
    for (unsigned port = 0; port < params->port_count; port++) {
        const char *name = live->devices[port].host_interface;
        struct host_interface **host = &set->interfaces[port];
        struct host_setup setup;

        if (!params->ports[port].host_interface)
            continue;

        bool opened = (memchr(name, '\0', INTERFACE_NAME_BYTES) ||
                       FAIL(error, STATUS_BAD_INPUT, "its name has no end")) &&
                      host_setup_of_port(&setup, params, (uint16_t)port, error);

        if (opened)
            *host = find_kept(set, running, name);
        if (opened && !*host) {
            *host = calloc(1, sizeof(**host));
            opened = *host ? make(*host, name, &setup, mempool, error) : FAIL_NO_MEMORY(error);
        }
        if (!opened) {
            blame(params, port, name, error);
            return false;
        }
    }
    return true;
}

static bool quieten(const struct device *device, struct error *error)
{
    const char *name = device->params.target;

    return device->params.kind != DEVICE_PACKET || host_setup_quieten_device(name) ||
           errno == ENOENT ||
           FAIL(error, STATUS_SYSTEM,
                "cannot set net.ipv4.conf.%.15s.arp_ignore to 1: %s; Linux will answer ARP there "
                "with the wrong MAC",
                name, strerror(errno));
}

static bool update(struct host_interface *host, const struct device *device,
                   const struct switch_params *params, uint16_t port, struct error *error)
{
    struct host_setup setup;

    host->port_enabled = params->ports[port].enabled;
    return host_setup_of_port(&setup, params, port, error) &&
           (memcmp(&setup, &host->setup, sizeof(setup)) == 0 || apply(host, &setup, error)) &&
           quieten(device, error);
}

uint32_t host_set_lend(const struct host_set *set, const struct device_set *devices)
{
    uint32_t lent = 0;

    for (unsigned port = 0; port < devices->count; port++) {
        if (!set->interfaces[port] || devices->devices[port]->host_tap)
            continue;
        devices->devices[port]->host_tap = set->interfaces[port]->tap;
        lent |= 1U << port;
    }
    return lent;
}

bool host_set_adopt(const struct host_set *set, const struct device_set *devices,
                    const struct switch_params *params, const struct warning_sink *warnings)
{
    bool changed = false;

    for (unsigned port = 0; port < devices->count; port++) {
        struct host_interface *host = set->interfaces[port];
        struct device *device = devices->devices[port], *tap = host ? host->tap : NULL;
        struct error error;

        changed |= device->host_tap != tap;
        device->host_tap = tap;
        if (host && !update(host, device, params, (uint16_t)port, &error) && warnings) {
            blame(params, port, name_of(host), &error);
            warnings->warn(warnings->context, error.message);
        }
    }
    return changed;
}

void host_set_close(struct host_set *set, const struct host_set *kept)
{
    for (unsigned port = 0; port < MAX_LIVE_PORTS; port++) {
        struct host_interface *host = set->interfaces[port];

        set->interfaces[port] = NULL;
        if (!host || has(kept, host))
            continue;
        if (host->tap)
            device_close(host->tap);
        netlink_close(host->netlink);
        free(host);
    }
}

/* What fails here is tried again, and then reported, by the next change. */
static void watch(struct host_interface *host, const struct device *device)
{
    bool carrier = host->port_enabled && device->link_up && !device->faults.link_down;
    struct interface_state state;
    struct error error;

    if (carrier != host->has_carrier && tap_set_carrier(host->tap, carrier)) {
        host->has_carrier = carrier;
        /* The device may be a new interface with the old one's name. */
        (void)quieten(device, &error);
    }

    /* Asking also makes Linux announce the carrier now, and not up to a second later. */
    host->is_lost = !query(host, &state);
    if (host->is_lost)
        return;

    /* An interface that is set down loses its IPv6 addresses. */
    if (state.is_up && !host->was_up && !apply(host, &host->setup, &error))
        host->setup.mac = (struct mac){{0}};
    host->was_up = state.is_up;
}

bool host_set_watch(const struct host_set *set, const struct device_set *devices)
{
    bool lost_one = false;

    for (unsigned port = 0; port < devices->count; port++) {
        struct host_interface *host = set->interfaces[port];

        if (!host)
            continue;

        bool was_lost = host->is_lost;

        watch(host, devices->devices[port]);
        lost_one |= host->is_lost && !was_lost;
    }
    return lost_one;
}
