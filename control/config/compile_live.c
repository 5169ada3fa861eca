/* Devices and CPUs. What could never run is refused even when the switch is not live. */
#include <sys/un.h>

#include "control/config/compiler.h"
#include "control/config/text.h"

#define SOCKET_PATH_BYTES sizeof(((struct sockaddr_un *)0)->sun_path)

static bool is_socket(const struct device_params *device)
{
    return device->kind == DEVICE_MEMIF || device->kind == DEVICE_VHOST;
}

bool device_is_interface(const struct device_params *device)
{
    return device->kind == DEVICE_XDP || device->kind == DEVICE_PACKET ||
           device->kind == DEVICE_TAP;
}

/* The two ends of one socket make a loop, which is allowed. */
static bool devices_clash(const struct device_params *a, const struct device_params *b)
{
    bool comparable = (device_is_interface(a) && device_is_interface(b)) ||
                      (a->kind == DEVICE_PCI && b->kind == DEVICE_PCI) ||
                      (is_socket(a) && is_socket(b) && a->is_client == b->is_client);

    return comparable && strcmp(a->target, b->target) == 0;
}

static bool check_linux_keys(struct compiler *compiler, const struct section *section,
                             const struct device_params *device, struct place place)
{
    static const char *const keys[] = {"linux_own_addresses", "linux_addresses", "linux_tcp_ports",
                                       "linux_udp_ports"};

    for (size_t index = 0; device->kind != DEVICE_XDP && index < COUNT_OF(keys); index++) {
        struct place key = place_of_key(section, keys[index]);

        if (key.entry)
            return REFUSE_AT(compiler, place_later(key, place),
                             "%s has %s, which only xdp: takes, and device = %s", section->name,
                             keys[index], EXCERPT(place.entry->text));
    }
    return true;
}

static bool check_device(struct compiler *compiler, uint16_t port)
{
    const struct section *section = port_section(compiler, port);
    const struct device_params *device = &compiler->devices[port];
    struct place place = place_of_key(section, "device");
    struct place role = place_of_key(section, "role");

    if (!place.entry)
        return true;
    if (role.entry && !is_socket(device))
        return REFUSE_AT(compiler, place_later(role, place),
                         "%s has a role, which only memif: and vhost: take, and device = %s",
                         section->name, EXCERPT(place.entry->text));
    if (device->rx_queues > 1 && device->kind != DEVICE_PCI)
        return REFUSE_AT(compiler, place_later(place_of_key(section, "rx_queues"), place),
                         "%s has rx_queues = %u, but only pci: has more than 1, and device = %s",
                         section->name, device->rx_queues, EXCERPT(place.entry->text));
    if (!check_linux_keys(compiler, section, device, place))
        return false;
    for (uint16_t earlier = 0; earlier < port; earlier++) {
        if (!devices_clash(device, &compiler->devices[earlier]))
            continue;

        struct place other = place_of_key(port_section(compiler, earlier), "device");

        return REFUSE_AT(compiler, place_later(place, other),
                         "%s and %s are both attached to %s; each port needs a device of its own",
                         other.section->name, section->name, EXCERPT(device->target));
    }
    return true;
}

static bool check_live_device(struct compiler *compiler, uint16_t port)
{
    const struct section *section = port_section(compiler, port);
    const struct device_params *device = &compiler->devices[port];
    struct place header = {section, NULL};
    char description[DESCRIPTION_BYTES];

    if (port == MAX_LIVE_PORTS)
        return REFUSE_AT(compiler, header, "a live switch has at most %d ports, and this has %u",
                         MAX_LIVE_PORTS, compiler->params->port_count);
    if (device->kind == DEVICE_NONE)
        return REFUSE_AT(compiler, header, "port %s needs a device to run live: %s", section->name,
                         key_describe(schema_find_key(SECTION_PORT, "device"), description));
    if (is_socket(device) && strlen(device->target) >= SOCKET_PATH_BYTES)
        return REFUSE_AT(compiler, place_of_key(section, "device"),
                         "a socket's whole path may be at most %zu bytes long, and %s has %zu",
                         SOCKET_PATH_BYTES - 1, device->target, strlen(device->target));
    return true;
}

static bool compile_dataplane(struct compiler *compiler, struct live_params *live)
{
    const struct section *section = store_find(compiler->config, SECTION_DATAPLANE, "");
    struct dataplane_draft draft;

    if (!draft_start(compiler, SECTION_DATAPLANE, &draft, sizeof(draft)) ||
        !draft_apply(compiler, section, &draft))
        return false;
    live->hugepages = draft.hugepages;
    live->poll_gap_ps = draft.poll_gap_ps;
    live->idle = draft.idle;
    for (unsigned cpu = 0; cpu <= MAX_CPU; cpu++) {
        if (!(draft.cpus[cpu / 64] >> cpu % 64 & 1))
            continue;
        if (live->cpu_count == MAX_WORKERS)
            return REFUSE_AT(compiler, place_of_key(section, "cpus"),
                             "cpus may list at most %d CPUs", MAX_WORKERS);
        live->cpus[live->cpu_count++] = (uint16_t)cpu;
    }
    return true;
}

/* Without `cpus`, only the dataplane knows which CPU is the last. */
static bool check_cpu(struct compiler *compiler, uint16_t port, const struct live_params *live)
{
    const struct section *section = port_section(compiler, port);
    uint16_t cpu = compiler->devices[port].cpu;

    if (cpu == ANY_CPU || live->cpu_count == 0)
        return true;
    for (unsigned each = 0; each < live->cpu_count; each++)
        if (live->cpus[each] == cpu)
            return true;

    struct place cpus = place_of_key(store_find(compiler->config, SECTION_DATAPLANE, ""), "cpus");

    return REFUSE_AT(compiler, place_later(place_of_key(section, "cpu"), cpus),
                     "%s has cpu = %u, which is not among the dataplane's cpus = %s", section->name,
                     cpu, EXCERPT(cpus.entry->text));
}

bool compile_devices(struct compiler *compiler, struct live_params *live)
{
    uint32_t count = compiler->params->port_count;
    struct live_params compiled;

    memset(&compiled, 0, sizeof(compiled));
    if (!compile_dataplane(compiler, &compiled) || !compile_export(compiler, &compiled))
        return false;
    for (uint32_t port = 0; port < count; port++)
        if (!check_device(compiler, (uint16_t)port) ||
            !check_cpu(compiler, (uint16_t)port, &compiled) ||
            (live && !check_live_device(compiler, (uint16_t)port)))
            return false;
    if (live) {
        memcpy(compiled.devices, compiler->devices, count * sizeof(*compiler->devices));
        memcpy(live, &compiled, sizeof(compiled));
    }
    return true;
}
