#include "dataplane/device_set.h"

#include <stdlib.h>

#include "dataplane/device/nic.h"

static unsigned position_in(const struct device_set *set, const struct device *device)
{
    unsigned index = 0;

    while (index < set->count && set->devices[index] != device)
        index++;
    return index;
}

static bool has(const struct device_set *set, const struct device *device)
{
    return position_in(set, device) < set->count;
}

static bool blame(const struct switch_params *params, const struct live_params *live,
                  unsigned index, struct error *error)
{
    char text[DEVICE_TEXT_BYTES];

    error_prepend(error, "port %s: %s: ", params->ports[index].name,
                  device_format(&live->devices[index], text));
    return false;
}

static bool check_params(const struct switch_params *params, const struct live_params *live,
                         unsigned index, struct error *error)
{
    if (!device_check_params(&live->devices[index], error)) {
        error_prepend(error, "port %s: ", params->ports[index].name);
        return false;
    }
    for (unsigned other = 0; other < index; other++) {
        if (device_params_conflict(&live->devices[index], &live->devices[other])) {
            error_format(error, STATUS_BAD_INPUT, "it is the device of %s too",
                         params->ports[other].name);
            return blame(params, live, index, error);
        }
    }
    return true;
}

static bool take_over(struct device_set *set, const struct device_set *running,
                      const struct device_params *wanted, unsigned index)
{
    for (unsigned old = 0; old < running->count; old++) {
        struct device *device = running->devices[old];

        if (device_params_same(&device->params, wanted) && !has(set, device)) {
            set->devices[index] = device;
            set->held_mbufs[index] = running->held_mbufs[old];
            return true;
        }
    }
    return false;
}

/* A NIC would have to stop for this, and a change that failed could not give its frames back. */
static bool check_kept(const struct device *device, const struct device_params *wanted,
                       struct error *error)
{
    if (device->params.rx_queues == wanted->rx_queues)
        return true;
    return FAIL(error, STATUS_BAD_INPUT,
                "rx_queues cannot go from %u to %u while the NIC is in use: remove the port, and "
                "add it again",
                device->params.rx_queues, wanted->rx_queues);
}

static bool check_new(struct device_set *set, const struct device_params *wanted, unsigned index,
                      struct error *error)
{
    if (!device_check(wanted, &set->held_mbufs[index], error))
        return false;
    if (wanted->kind == DEVICE_PCI)
        set->held_mbufs[index] += nic_mbufs_for_credit(wanted, set->demands[index].promised_frames);
    return true;
}

bool device_set_prepare(struct device_set *set, const struct device_set *running,
                        const struct switch_params *params, const struct live_params *live,
                        struct error *error)
{
    *set = (struct device_set){0};
    if (params->port_count > MAX_LIVE_PORTS)
        return FAIL(error, STATUS_BAD_INPUT, "there are %u ports, and a live switch may have %d",
                    params->port_count, MAX_LIVE_PORTS);
    set->count = params->port_count;
    for (unsigned index = 0; index < set->count; index++) {
        const struct device_params *wanted = &live->devices[index];

        set->demands[index] = port_demand_of(&params->global, &params->ports[index]);
        if (!check_params(params, live, index, error))
            return false;
        if (take_over(set, running, wanted, index) ? !check_kept(set->devices[index], wanted, error)
                                                   : !check_new(set, wanted, index, error))
            return blame(params, live, index, error);
    }
    return true;
}

uint64_t device_set_held_mbufs(const struct device_set *set, const struct device_set *running)
{
    uint64_t mbufs = 0;

    for (unsigned index = 0; index < running->count; index++)
        mbufs += running->held_mbufs[index];
    for (unsigned index = 0; index < set->count; index++)
        if (!has(running, set->devices[index]))
            mbufs += set->held_mbufs[index];
    return mbufs;
}

static struct port_fitness fitness_of(const struct device_set *set,
                                      const struct device_set *running,
                                      const struct switch_params *params, unsigned index)
{
    unsigned old = position_in(running, set->devices[index]);

    return (struct port_fitness){
        .name = params->ports[index].name,
        .device = set->devices[index],
        .before = old < running->count ? running->demands[old] : (struct port_demand){0},
        .now = set->demands[index],
    };
}

bool device_set_open(struct device_set *set, const struct device_set *running,
                     const struct switch_params *params, const struct live_params *live,
                     struct node_pools *pools, uint64_t mbufs, struct error *error)
{
    for (unsigned index = 0; index < set->count; index++) {
        struct device **device = &set->devices[index];
        int node = *device ? (*device)->numa_node : device_numa_node(&live->devices[index]);
        struct rte_mempool *mempool = node_pools_provide(pools, node, mbufs, error);

        if (mempool && !*device)
            *device = device_open(&live->devices[index], set->demands[index].promised_frames,
                                  mempool, error);

        struct port_fitness fitness = fitness_of(set, running, params, index);

        if (!mempool || !*device || !port_fitness_check(&fitness, error))
            return blame(params, live, index, error);
    }
    for (unsigned index = 0; index < set->count; index++) {
        struct device *device = set->devices[index];

        if (device->driver->prepare &&
            !device->driver->prepare(device, &live->devices[index], params, error))
            return blame(params, live, index, error);
    }
    return true;
}

void device_set_commit(const struct device_set *set, const struct switch_params *params,
                       const struct warning_sink *warnings)
{
    for (unsigned index = 0; index < set->count; index++) {
        struct device *device = set->devices[index];

        if (device->driver->commit)
            device->driver->commit(device, params, (uint16_t)index, warnings);
    }
}

void device_set_warn(const struct device_set *set, const struct device_set *running,
                     const struct switch_params *params, const struct warning_sink *warnings)
{
    for (unsigned index = 0; warnings && index < set->count; index++) {
        struct port_fitness fitness = fitness_of(set, running, params, index);

        port_fitness_warn(&fitness, warnings);
    }
}

void device_set_warn_of_node(const struct device_set *set, const struct device_set *running,
                             const struct switch_params *params, unsigned index,
                             const struct worker_site *worker, const struct node_pools *pools,
                             const struct warning_sink *warnings)
{
    struct port_fitness fitness = fitness_of(set, running, params, index);

    if (!has(running, fitness.device))
        port_fitness_warn_of_node(&fitness, worker->cpu, worker->numa_node,
                                  node_pools_are_local(pools, fitness.device->numa_node), warnings);
}

struct device_report *device_set_report(const struct device_set *set)
{
    struct device_report *reports = calloc(set->count + 1, sizeof(*reports));

    for (unsigned index = 0; reports && index < set->count; index++) {
        struct device *device = set->devices[index];
        const struct pause_finding *pauses =
            pause_support_for(&device->pauses, set->demands[index].pause_kind);

        reports[index].pause_frames = pauses->passage;
        reports[index].pause_frames_reason = pauses->reason;
        if (device->driver->describe)
            device->driver->describe(device, &reports[index].nic);
    }
    return reports;
}

void device_set_close(struct device_set *set, const struct device_set *kept)
{
    for (unsigned index = 0; index < set->count; index++)
        if (set->devices[index] && !has(kept, set->devices[index]))
            device_close(set->devices[index]);
    set->count = 0;
}

bool device_set_watch(const struct device_set *set)
{
    bool changed = false;

    for (unsigned index = 0; index < set->count; index++) {
        struct device *device = set->devices[index];
        bool was_up = device->link_up;

        if (!device->is_probing)
            device->driver->watch(device);
        changed |= device->link_up != was_up;
    }
    return changed;
}
