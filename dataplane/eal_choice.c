#include "dataplane/eal_choice.h"

#include <inttypes.h>

#include "dataplane/packet_pool.h"

bool eal_blame_buffer(const struct eal_needs *needs, struct error *error)
{
    const struct global_params *global = &needs->params->global;

    error_prepend(error, " can take %" PRIu64 " MiB of packet memory: ",
                  mib_rounded_up(packet_pool_bytes_for(needs->mbufs)));
    if (is_infiniband(global))
        error_prepend(error, "`vls` x `vl_buffer` on each port, with multicast's copies,");
    else
        error_prepend(error, "a buffer of %" PRIu64 " B with %u descriptors", global->buffer_bytes,
                      global->descriptors);
    return false;
}

static const struct port_params *first_pci_port(const struct eal_needs *needs)
{
    for (unsigned index = 0; index < needs->params->port_count; index++)
        if (needs->live->devices[index].kind == DEVICE_PCI)
            return &needs->params->ports[index];
    return NULL;
}

static bool choose_hugepages(const struct eal_needs *needs, bool *hugepages, struct error *error)
{
    uint64_t bytes = packet_pool_bytes_for(needs->mbufs) + EAL_OWN_BYTES;
    uint8_t wanted = needs->live->hugepages;

    *hugepages = wanted != HUGEPAGES_OFF && host_has_hugepages(bytes, error);
    if (*hugepages || wanted == HUGEPAGES_OFF ||
        (wanted == HUGEPAGES_AUTO && !first_pci_port(needs)))
        return true;
    eal_blame_buffer(needs, error);
    error_prepend(error, "%s, and ",
                  wanted == HUGEPAGES_ON ? "hugepages = on" : "pci: devices need hugepages");
    return false;
}

bool eal_choose(struct eal_settings *eal, bool has_started, const cpu_set_t *usual_cpus,
                const struct eal_needs *needs, struct error *error)
{
    static const char restart[] = "that takes `swctl down` and `swctl up`";
    uint8_t hugepages = needs->live->hugepages;
    uint16_t cpus[MAX_WORKERS] = {0};
    unsigned cpu_count;

    if (hugepages > HUGEPAGES_OFF)
        return FAIL(error, STATUS_BAD_INPUT, "hugepages is %u: neither auto, on nor off",
                    hugepages);
    if (needs->live->idle > IDLE_POLL)
        return FAIL(error, STATUS_BAD_INPUT, "idle is %u: neither auto, sleep nor poll",
                    needs->live->idle);
    if (!host_choose_cpus(needs->live, usual_cpus, cpus, &cpu_count, error))
        return false;
    if (!has_started) {
        memcpy(eal->worker_cpus, cpus, sizeof(cpus));
        eal->worker_count = cpu_count;
        if (!choose_hugepages(needs, &eal->hugepages, error))
            return false;
    }
    if (cpu_count != eal->worker_count)
        return FAIL(error, STATUS_BAD_INPUT, "cpus: the workers cannot go from %u to %u: %s",
                    eal->worker_count, cpu_count, restart);
    for (unsigned each = 0; each < cpu_count; each++)
        if (cpus[each] != eal->worker_cpus[each])
            return FAIL(error, STATUS_BAD_INPUT, "cpus: a worker cannot move from CPU %u to %u: %s",
                        eal->worker_cpus[each], cpus[each], restart);
    if (hugepages == (eal->hugepages ? HUGEPAGES_OFF : HUGEPAGES_ON))
        return FAIL(error, STATUS_BAD_INPUT, "hugepages cannot be turned %s while running: %s",
                    eal->hugepages ? "off" : "on", restart);

    const struct port_params *pci_port = first_pci_port(needs);

    if (pci_port && !eal->hugepages)
        return FAIL(error, STATUS_BAD_INPUT,
                    "port %s: pci: devices need a switch that was started with hugepages",
                    pci_port->name);
    return true;
}
