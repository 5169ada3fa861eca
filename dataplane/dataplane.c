#include "dataplane/dataplane.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <event2/event.h>
#include <rte_lcore.h>

#include "dataplane/device/nic.h"
#include "dataplane/device/xdp.h"
#include "dataplane/device_set.h"
#include "dataplane/eal_choice.h"
#include "dataplane/host_delay.h"
#include "dataplane/host_set.h"
#include "dataplane/pause_probe.h"
#include "dataplane/pool_size.h"
#include "dataplane/team.h"
#include "pipeline/acl/dpdk.h"

#define WATCH_INTERVAL_US 25000
#define PROBE_PATIENCE_NS (2 * NS_PER_S)
#define PROBE_GRACE_NS (NS_PER_S / 2)
#define PROBE_WAIT_US 1000

struct dataplane {
    struct event *watch_timer; /* which a NIC's interrupt brings forward */
    int interrupt_fd;
    cpu_set_t usual_cpus;
    uint64_t measured_gap_ps;

    /* Made by the first apply that gets so far, and kept even if it then fails. */
    bool eal_started;
    struct eal_settings eal;
    struct clock clock;
    struct packet_pool *pool;
    struct node_pools node_pools;
    struct team *team;

    /* What is running. */
    struct plan *plan;
    struct p4_instance *program;
    struct live_params live;
    struct device_set devices;
    struct host_set hosts;
    struct fault_list faults;
    uint64_t started_ns;
};

/* What one apply works on. */
struct change {
    struct plan *plan;
    const struct switch_params *params;
    const struct live_params *live;
    struct device_set devices;
    struct host_set hosts;
    struct p4_change program;
    const struct warning_sink *warnings;
    uint64_t poll_gap_ps;
    uint64_t mbufs;
};

static void adopt_hosts(struct dataplane *dataplane, const struct host_set *hosts,
                        const struct device_set *devices, const struct switch_params *params,
                        const struct warning_sink *warnings)
{
    if (host_set_adopt(hosts, devices, params, warnings))
        team_follow_links(dataplane->team);
    host_set_close(&dataplane->hosts, hosts);
    dataplane->hosts = *hosts;
}

/* If this fails, the next change tries again, and says why. */
static void remake_lost_hosts(struct dataplane *dataplane)
{
    const struct switch_params *params = plan_params(dataplane->plan);
    struct host_set hosts = {0};
    struct error error;

    if (host_set_open(&hosts, &dataplane->hosts, params, &dataplane->live,
                      packet_pool_mempool(dataplane->pool), &error))
        adopt_hosts(dataplane, &hosts, &dataplane->devices, params, NULL);
    else
        host_set_close(&hosts, &dataplane->hosts);
}

static void watch_devices(struct dataplane *dataplane)
{
    if (device_set_watch(&dataplane->devices))
        team_follow_links(dataplane->team);
    if (host_set_watch(&dataplane->hosts, &dataplane->devices))
        remake_lost_hosts(dataplane);
}

static void on_watch_timer(evutil_socket_t fd, short what, void *context)
{
    struct dataplane *dataplane = context;
    eventfd_t interrupts;

    if (what & EV_READ)
        (void)eventfd_read(fd, &interrupts); /* only to clear it */
    watch_devices(dataplane);
    if (dataplane->team)
        team_collect_events(dataplane->team);
}

struct dataplane *dataplane_create(struct event_base *events, struct error *error)
{
    struct dataplane *dataplane = calloc(1, sizeof(*dataplane));

    if (!dataplane) {
        FAIL_NO_MEMORY(error);
        return NULL;
    }
    dataplane->interrupt_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    nic_signal_events_on(dataplane->interrupt_fd);
    dataplane->watch_timer =
        event_new(events, dataplane->interrupt_fd, EV_READ | EV_PERSIST, on_watch_timer, dataplane);
    if (dataplane->interrupt_fd < 0 || !dataplane->watch_timer ||
        event_add(dataplane->watch_timer, &(struct timeval){.tv_usec = WATCH_INTERVAL_US}) != 0 ||
        sched_getaffinity(0, sizeof(dataplane->usual_cpus), &dataplane->usual_cpus) != 0) {
        error_format(error, STATUS_SYSTEM, "cannot set up the dataplane: %s", strerror(errno));
        dataplane_destroy(dataplane);
        return NULL;
    }
    return dataplane;
}

void dataplane_destroy(struct dataplane *dataplane)
{
    if (!dataplane)
        return;
    if (dataplane->watch_timer)
        event_free(dataplane->watch_timer);
    team_stop(dataplane->team);
    p4_instance_free(dataplane->program);
    host_set_close(&dataplane->hosts, &(struct host_set){0});
    device_set_close(&dataplane->devices, &(struct device_set){0});
    if (dataplane->interrupt_fd >= 0)
        close(dataplane->interrupt_fd);
    node_pools_destroy(&dataplane->node_pools);
    packet_pool_destroy(dataplane->pool);
    if (dataplane->plan)
        plan_free(dataplane->plan); /* whose access lists may be in the EAL's memory */
    if (dataplane->eal_started)
        eal_stop();
    free(dataplane);
}

static bool start_once(struct dataplane *dataplane, const struct change *change,
                       struct error *error)
{
    if (!dataplane->eal_started) {
        struct clock_mark before = clock_mark_now();

        if (!eal_start(&dataplane->eal, &dataplane->usual_cpus, change->live,
                       change->params->port_count, error))
            return false;
        dataplane->eal_started = true;
        dataplane->clock = clock_calibrate(before);
    }
    if (!dataplane->pool)
        dataplane->pool = packet_pool_create(dataplane->eal.hugepages,
                                             dataplane->eal.hugepages
                                                 ? (int)rte_lcore_to_socket_id(FIRST_WORKER_LCORE)
                                                 : SOCKET_ID_ANY,
                                             error);
    dataplane->node_pools.main = dataplane->pool;
    if (dataplane->pool && !dataplane->team)
        dataplane->team = team_start(&dataplane->eal, dataplane->pool, dataplane->clock, error);
    return dataplane->team != NULL;
}

static void assign_faults(const struct fault_list *list, const struct device_set *devices,
                          const struct plan *plan)
{
    for (uint16_t port = 0; port < devices->count; port++)
        devices->devices[port]->faults =
            faults_of_port(list->faults, list->count, plan_params(plan), port, list->time_ps);
}

void dataplane_set_faults(struct dataplane *dataplane, struct fault_list faults)
{
    dataplane->faults = faults;
    assign_faults(&faults, &dataplane->devices, dataplane->plan);
    team_follow_links(dataplane->team);
    watch_devices(dataplane);
}

static bool commit_change(struct dataplane *dataplane, struct change *change, struct error *error)
{
    uint32_t lent = host_set_lend(&change->hosts, &change->devices);
    struct error slowness;

    if (!plan_speed_up_acls(change->plan, acl_dpdk_engine(), &slowness) && change->warnings)
        change->warnings->warn(change->warnings->context, slowness.message);
    assign_faults(&dataplane->faults, &change->devices, change->plan);
    if (team_commit(dataplane->team, change->plan, change->live, change->poll_gap_ps,
                    change->devices.devices, &change->program, error))
        return true;
    FOR_EACH_BIT (port, lent)
        change->devices.devices[port]->host_tap = NULL;
    assign_faults(&dataplane->faults, &dataplane->devices, dataplane->plan);
    return false;
}

/* The steps that disturb nothing come first, and the commit is the last that can fail. */
static bool make_change(struct dataplane *dataplane, struct change *change, struct error *error)
{
    if (!device_set_prepare(&change->devices, &dataplane->devices, change->params, change->live,
                            error) ||
        !pool_size_for(change->params, change->live->cpu_count, &change->mbufs, error))
        return false;
    change->mbufs += device_set_held_mbufs(&change->devices, &dataplane->devices);

    struct eal_needs needs = {change->params, change->live, change->mbufs};

    if (!eal_choose(&dataplane->eal, dataplane->eal_started, &dataplane->usual_cpus, &needs,
                    error) ||
        !p4_change_prepare(&change->program, &dataplane->program, change->params,
                           dataplane->eal.worker_count, error) ||
        !start_once(dataplane, change, error))
        return false;
    if (!packet_pool_grow(dataplane->pool, change->mbufs, error))
        return eal_blame_buffer(&needs, error);
    return device_set_open(&change->devices, &dataplane->devices, change->params, change->live,
                           &dataplane->node_pools, change->mbufs, error) &&
           host_set_open(&change->hosts, &dataplane->hosts, change->params, change->live,
                         packet_pool_mempool(dataplane->pool), error) &&
           commit_change(dataplane, change, error);
}

/* Gaps are measured before the workers take the CPUs, as they would be in each other's way. */
static bool allow_for_host(struct dataplane *dataplane, struct change *change,
                           struct switch_params *params, struct error *error)
{
    const struct live_params *live = change->live;
    uint16_t cpus[MAX_WORKERS];
    unsigned cpu_count;

    if (live->poll_gap_ps > MAX_POLL_GAP_PS)
        return FAIL(error, STATUS_BAD_INPUT, "poll_gap is %" PRIu64 " ps, and may be at most 1 s",
                    live->poll_gap_ps);
    if (!params_check(params, error) ||
        !host_choose_cpus(live, &dataplane->usual_cpus, cpus, &cpu_count, error))
        return false;
    if (!dataplane->eal_started)
        dataplane->measured_gap_ps = host_delay_measure_gap_ps(cpus, cpu_count);
    change->poll_gap_ps =
        live->poll_gap_ps == POLL_GAP_AUTO ? dataplane->measured_gap_ps : live->poll_gap_ps;
    return host_delay_add(params, live, change->poll_gap_ps, error);
}

static void warn_of_nodes(const struct dataplane *dataplane, const struct change *change,
                          const struct warning_sink *warnings)
{
    for (uint16_t port = 0; warnings && port < change->devices.count; port++) {
        unsigned owner = team_owner(dataplane->team, port);
        struct worker_site worker = {dataplane->eal.worker_cpus[owner],
                                     (int)rte_lcore_to_socket_id(FIRST_WORKER_LCORE + owner)};

        device_set_warn_of_node(&change->devices, &dataplane->devices, change->params, port,
                                &worker, &dataplane->node_pools, warnings);
    }
}

bool dataplane_apply(struct dataplane *dataplane, struct switch_params *params,
                     const struct live_params *live, const struct warning_sink *warnings,
                     struct error *error)
{
    struct change change = {.live = live, .warnings = warnings};

    if (!allow_for_host(dataplane, &change, params, error)) {
        switch_params_free(params);
        return false;
    }
    change.plan = plan_build(params, error);
    if (!change.plan)
        return false;
    change.params = plan_params(change.plan);
    watch_devices(dataplane);

    bool is_made = make_change(dataplane, &change, error);

    p4_change_close(&change.program);
    if (!is_made) {
        host_set_close(&change.hosts, &dataplane->hosts);
        device_set_close(&change.devices, &dataplane->devices);
        plan_free(change.plan);
        return false;
    }
    device_set_commit(&change.devices, change.params, warnings);
    adopt_hosts(dataplane, &change.hosts, &change.devices, change.params, warnings);
    device_set_warn(&change.devices, &dataplane->devices, change.params, warnings);
    warn_of_nodes(dataplane, &change, warnings);
    device_set_close(&dataplane->devices, &change.devices);
    if (dataplane->plan)
        plan_free(dataplane->plan);
    else
        dataplane->started_ns = system_time_ns(CLOCK_MONOTONIC);
    dataplane->plan = change.plan;
    dataplane->devices = change.devices;
    dataplane->live = *live;
    watch_devices(dataplane);
    return true;
}

struct p4_instance *dataplane_program(const struct dataplane *dataplane)
{
    return dataplane->program;
}

bool dataplane_is_running(const struct dataplane *dataplane)
{
    return dataplane->plan != NULL;
}

const struct switch_params *dataplane_params(const struct dataplane *dataplane)
{
    return plan_params(dataplane->plan);
}

struct snapshot *dataplane_snapshot(struct dataplane *dataplane, unsigned parts,
                                    struct error *error)
{
    watch_devices(dataplane);

    struct snapshot *snapshot = team_snapshot(dataplane->team, parts);

    if (!snapshot)
        FAIL_NO_MEMORY(error);
    return snapshot;
}

const struct timing_report *dataplane_timing(const struct dataplane *dataplane)
{
    return team_timing(dataplane->team);
}

struct team *dataplane_team(const struct dataplane *dataplane)
{
    return dataplane->team;
}

size_t dataplane_xdp_ports(struct dataplane *dataplane, struct xdp_status ports[MAX_LIVE_PORTS])
{
    size_t count = 0;

    for (unsigned index = 0; index < dataplane->devices.count; index++) {
        if (dataplane->devices.devices[index]->params.kind != DEVICE_XDP)
            continue;
        xdp_describe(dataplane->devices.devices[index], &ports[count]);
        ports[count++].port = dataplane_params(dataplane)->ports[index].name;
    }
    return count;
}

uint64_t dataplane_now_ps(const struct dataplane *dataplane)
{
    return clock_now_ps(&dataplane->clock);
}

void dataplane_while_still(struct dataplane *dataplane, void (*job)(void *), void *argument)
{
    team_do(dataplane->team, job, argument);
}

struct device_report *dataplane_report_devices(struct dataplane *dataplane, struct error *error)
{
    struct device_report *reports = device_set_report(&dataplane->devices);

    if (!reports)
        FAIL_NO_MEMORY(error);
    return reports;
}

static struct device *find_probed_device(const struct dataplane *dataplane, const char *name,
                                         struct error *error)
{
    const struct switch_params *params = dataplane_params(dataplane);
    uint16_t port = switch_params_find_port(params, name);

    if (is_infiniband(&params->global))
        error_format(error, STATUS_BAD_INPUT,
                     "an InfiniBand switch has no pause frames; see `swctl show credits`");
    else if (port == NO_PORT)
        error_format(error, STATUS_BAD_INPUT,
                     "there is no port '%.100s'; `swctl show ports` lists them", name);
    else if (params->ports[port].enabled)
        error_format(error, STATUS_BAD_INPUT,
                     "port %s is in service, and a probe would cut off its traffic and pause its "
                     "peer; first run `swctl set port %s enabled=off`",
                     name, name);
    else
        return dataplane->devices.devices[port];
    return NULL;
}

/* The other ports' links are still followed during a probe. */
static void wait_in_probe(void *dataplane)
{
    usleep(PROBE_WAIT_US);
    watch_devices(dataplane);
}

bool dataplane_probe_pauses(struct dataplane *dataplane, const char *const ports[2],
                            const struct warning_sink *warnings, struct probe_report *report,
                            struct error *error)
{
    struct pause_probe probe = {.patience_ns = PROBE_PATIENCE_NS,
                                .grace_ns = PROBE_GRACE_NS,
                                .wait = wait_in_probe,
                                .context = dataplane};

    for (unsigned end = 0; end < 2; end++) {
        probe.devices[end] = find_probed_device(dataplane, ports[end], error);
        if (!probe.devices[end])
            return false;
    }
    watch_devices(dataplane);
    if (pause_probe_borrow(&probe, ports, warnings, report)) {
        team_follow_links(dataplane->team);
        pause_probe_run(&probe, report);
        watch_devices(dataplane);
    }
    return true;
}

struct dataplane_info dataplane_describe(const struct dataplane *dataplane)
{
    struct dataplane_info info = {
        .cpu_count = (uint16_t)dataplane->eal.worker_count,
        .hugepages = dataplane->eal.hugepages,
        .packet_memory_bytes = packet_pool_capacity_bytes(dataplane->pool) +
                               node_pools_capacity_bytes(&dataplane->node_pools),
        .uptime_s = (system_time_ns(CLOCK_MONOTONIC) - dataplane->started_ns) / NS_PER_S,
    };

    memcpy(info.cpus, dataplane->eal.worker_cpus, sizeof(info.cpus));
    return info;
}
