#include "dataplane/device/nic.h"

#include <stdatomic.h>
#include <sys/eventfd.h>

#include <rte_string_fns.h>

#include "dataplane/clock.h"
#include "dataplane/dpdk_log.h"
#include "dataplane/packet_pool.h"
#include "pipeline/params.h"

#define LEAST_RING_DESCRIPTORS 512U
#define REVIEW_INTERVAL_NS NS_PER_S
#define BPS_PER_MBPS UINT64_C(1000000)

/* Addresses and ports, so that a flow stays on one queue and keeps its order. */
#define RSS_FIELDS (RTE_ETH_RSS_IP | RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP)

static const enum rte_eth_event_type events[] = {RTE_ETH_EVENT_INTR_LSC, RTE_ETH_EVENT_INTR_RESET};

static _Atomic int event_fd = -1;

void nic_signal_events_on(int fd)
{
    event_fd = fd;
}

/* On DPDK's interrupt thread. If the signal is lost, the next poll finds the change. */
static int on_event(uint16_t port_id, enum rte_eth_event_type event, void *nic, void *result)
{
    (void)port_id;
    (void)result;
    if (event == RTE_ETH_EVENT_INTR_RESET)
        ((struct nic *)nic)->needs_reset = true;
    (void)eventfd_write(event_fd, 1);
    return 0;
}

static uint16_t queue_count(const struct device_params *params)
{
    return params->rx_queues ? params->rx_queues : 1;
}

/* The queues share one ring's depth, since all that waits in them needs headroom. */
static uint16_t ring_descriptors(const struct device_params *params)
{
    uint32_t share = rte_align32prevpow2(ETHDEV_RX_DESCRIPTORS / queue_count(params));

    return (uint16_t)RTE_MAX(share, LEAST_RING_DESCRIPTORS);
}

uint32_t nic_rx_descriptors(const struct device_params *params)
{
    return (uint32_t)ring_descriptors(params) * queue_count(params);
}

/* Frames that are not IP all take one queue, so each ring must hold all that is promised. */
uint64_t nic_mbufs_for_credit(const struct device_params *params, uint32_t promised_frames)
{
    return (uint64_t)device_ring_frames(promised_frames) * queue_count(params);
}

/* The pipeline enforces the port's mtu, so that changing it never restarts the NIC. */
static uint32_t largest_mtu(const struct rte_eth_dev_info *info, bool chains)
{
    uint32_t frame_bytes = RTE_MIN(info->max_rx_pktlen, chains ? UINT32_MAX : PACKET_SEGMENT_BYTES);
    uint32_t mtu_bytes = frame_bytes - FRAME_HEADER_MAX_BYTES - RTE_ETHER_CRC_LEN;

    mtu_bytes = RTE_MAX(mtu_bytes, (uint32_t)RTE_ETHER_MTU);
    return RTE_MIN(RTE_MIN(mtu_bytes, (uint32_t)info->max_mtu), (uint32_t)MAX_MTU_BYTES);
}

static uint64_t top_speed_bps(uint32_t abilities)
{
    static const uint32_t speeds_mbps[] = {400000, 200000, 100000, 56000, 50000, 40000, 25000,
                                           20000,  10000,  5000,   2500,  1000,  100,   10};

    for (size_t index = 0; index < RTE_DIM(speeds_mbps); index++)
        if (abilities & rte_eth_speed_bitflag(speeds_mbps[index], RTE_ETH_LINK_FULL_DUPLEX))
            return speeds_mbps[index] * BPS_PER_MBPS;
    return 0;
}

static bool choose_queues(struct nic *nic, const struct rte_eth_dev_info *info, struct error *error)
{
    uint16_t queues = queue_count(&nic->ethdev.device.params);

    if (queues > info->max_rx_queues)
        return FAIL(error, STATUS_BAD_INPUT, "rx_queues = %u, and this NIC (%s) has at most %u",
                    queues, info->driver_name, info->max_rx_queues);
    nic->ethdev.rx_queues = queues;
    nic->ethdev.rx_descriptors = RTE_MAX(ring_descriptors(&nic->ethdev.device.params),
                                         device_ring_frames(nic->ethdev.device.promised_frames));
    if (queues == 1)
        return true;
    nic->conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
    nic->conf.rx_adv_conf.rss_conf.rss_hf = info->flow_type_rss_offloads & RSS_FIELDS;
    return nic->conf.rx_adv_conf.rss_conf.rss_hf ||
           FAIL(error, STATUS_BAD_INPUT,
                "rx_queues = %u, and this NIC (%s) has no RSS to spread flows with: it must be 1",
                queues, info->driver_name);
}

static void choose_frames(struct nic *nic, const struct rte_eth_dev_info *info)
{
    struct ethdev *ethdev = &nic->ethdev;
    struct rte_eth_conf *conf = &nic->conf;

    conf->rxmode.offloads = info->rx_offload_capa & RTE_ETH_RX_OFFLOAD_SCATTER;
    conf->txmode.offloads = info->tx_offload_capa & RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
    ethdev->sends_chains = conf->txmode.offloads != 0;
    conf->rxmode.mtu = largest_mtu(info, conf->rxmode.offloads && ethdev->sends_chains);
    ethdev->device.mtu_bytes = conf->rxmode.mtu;
    ethdev->largest_frame_bytes = conf->rxmode.mtu + FRAME_HEADER_MAX_BYTES;
}

static bool start(struct nic *nic, struct error *error)
{
    uint16_t id = nic->ethdev.port_id;

    if (!ethdev_start(&nic->ethdev, &nic->conf, error) ||
        !ethdev_check_step(rte_eth_promiscuous_enable(id), "make it promiscuous", error))
        return false;

    /* Only some NICs leave multicast out of being promiscuous, and only those need the call. */
    int result = rte_eth_allmulticast_enable(id);

    if (result != -ENOTSUP && !ethdev_check_step(result, "make it take all multicast", error))
        return false;
    nic->ethdev.device.room_frames = nic->ethdev.rx_descriptors;
    nic_pause_start(&nic->pause, id, nic->dpdk_driver, &nic->ethdev.device.pauses);
    return true;
}

static bool listen_for_events(struct nic *nic, struct error *error)
{
    nic->is_listening = true;
    for (size_t index = 0; index < RTE_DIM(events); index++)
        if (!ethdev_check_step(
                rte_eth_dev_callback_register(nic->ethdev.port_id, events[index], on_event, nic),
                "listen to its interrupts", error))
            return false;
    return true;
}

bool nic_start(struct device *device, const char *name, struct error *error)
{
    struct nic *nic = (struct nic *)device;
    struct rte_eth_dev_info info;

    if (!ethdev_probe(&nic->ethdev, name, name, &info, error) || !choose_queues(nic, &info, error))
        return false;
    choose_frames(nic, &info);
    nic->dpdk_driver = info.driver_name;
    nic->top_speed_bps = top_speed_bps(info.speed_capa);
    nic->conf.intr_conf.lsc = (*info.dev_flags & RTE_ETH_DEV_INTR_LSC) != 0;
    if (!listen_for_events(nic, error) || !start(nic, error))
        return false;

    /* A NIC that Linux shares has a past. If this fails, the counters only start higher. */
    (void)rte_eth_xstats_reset(nic->ethdev.port_id);
    return true;
}

void nic_stop(struct device *device)
{
    struct nic *nic = (struct nic *)device;

    for (size_t index = 0; nic->is_listening && index < RTE_DIM(events); index++)
        while (rte_eth_dev_callback_unregister(nic->ethdev.port_id, events[index], on_event, nic) ==
               -EAGAIN)
            rte_pause(); /* it is running */
    nic_pause_restore(&nic->pause);
    ethdev_close(device);
}

/* A virtual function must be set up again whenever its physical function has been reset. */
static bool reset(struct nic *nic)
{
    struct error error;

    nic->needs_reset = false;
    dpdk_log_forget();
    if (ethdev_check_step(rte_eth_dev_reset(nic->ethdev.port_id), "reset it", &error) &&
        start(nic, &error))
        return true;
    fprintf(stderr, "pci:%s: %s\n", nic->ethdev.device.params.target, error.message);
    return false;
}

/* Whether the NIC is running. It takes two calls to reset one, as the worker must let go first. */
static bool recover(struct nic *nic, uint64_t now_ns)
{
    if (nic->is_stopped && now_ns >= nic->next_review_ns) {
        nic->is_stopped = !reset(nic);
        nic->next_review_ns = now_ns + REVIEW_INTERVAL_NS;
    } else if (!nic->is_stopped && nic->needs_reset) {
        nic->is_stopped = true;
        nic->next_review_ns = now_ns;
    }
    return !nic->is_stopped;
}

static uint64_t link_speed_bps(const struct ethdev *ethdev)
{
    return ethdev->device.link_up && ethdev->link_speed_mbps != RTE_ETH_SPEED_NUM_UNKNOWN
               ? ethdev->link_speed_mbps * BPS_PER_MBPS
               : 0;
}

static void review_pauses(struct nic *nic)
{
    struct device *device = &nic->ethdev.device;
    const struct pause_finding *finding = &device->pauses.by_driver;
    enum pause_passage before = finding->passage;

    nic_pause_review(&nic->pause, &device->pauses);
    if (finding->passage == PAUSES_CANNOT_PASS && before != PAUSES_CANNOT_PASS)
        fprintf(stderr, "pci:%s: pause frames do not pass: %s\n", device->params.target,
                finding->reason);
}

void nic_watch(struct device *device)
{
    struct nic *nic = (struct nic *)device;
    uint64_t now_ns = system_time_ns(CLOCK_MONOTONIC);
    bool was_up = device->link_up;

    if (!recover(nic, now_ns)) {
        device->link_up = false;
        return;
    }
    ethdev_watch(device);

    uint64_t speed_bps = link_speed_bps(&nic->ethdev);

    device->top_speed_bps = speed_bps ? speed_bps : nic->top_speed_bps;
    if (device->link_up && !was_up)
        nic->next_review_ns = now_ns + REVIEW_INTERVAL_NS / 10; /* for the negotiation to end */
    if (device->link_up && now_ns >= nic->next_review_ns) {
        review_pauses(nic);
        nic->next_review_ns = now_ns + REVIEW_INTERVAL_NS;
    }
}

static bool tells_of_loss(const char *name)
{
    static const char *const words[] = {"err",    "drop",          "discard", "missed",
                                        "jabber", "out_of_buffer", "underrun"};
    /* These are shown for every NIC. */
    static const char *const left_out[] = {"rx_missed_errors", "rx_errors", "tx_errors",
                                           "rx_mbuf_allocation_errors"};

    for (size_t index = 0; index < RTE_DIM(left_out); index++)
        if (strcmp(name, left_out[index]) == 0)
            return false;
    if (strstr(name, "interrupt") || strstr(name, "flow_director"))
        return false;
    for (size_t index = 0; index < RTE_DIM(words); index++)
        if (strstr(name, words[index]))
            return true;
    return false;
}

static void add_counters(uint16_t port_id, unsigned count, struct nic_report *report)
{
    struct rte_eth_xstat_name *names = calloc(count, sizeof(*names));
    struct rte_eth_xstat *values = calloc(count, sizeof(*values));

    if (names && values && rte_eth_xstats_get_names(port_id, names, count) == (int)count &&
        rte_eth_xstats_get(port_id, values, count) == (int)count) {
        for (unsigned index = 0; index < count && report->counter_count < NIC_MAX_COUNTERS;
             index++) {
            struct nic_counter *counter = &report->counters[report->counter_count];

            rte_strlcpy(counter->name, names[index].name, sizeof(counter->name));
            counter->value = values[index].value;
            report->counter_count += tells_of_loss(counter->name);
        }
    }
    free(names);
    free(values);
}

void nic_describe(struct device *device, struct nic_report *report)
{
    const struct nic *nic = (struct nic *)device;
    const struct ethdev *ethdev = &nic->ethdev;
    int count = nic->is_stopped ? 0 : rte_eth_xstats_get_names(ethdev->port_id, NULL, 0);

    *report = (struct nic_report){
        .driver = nic->dpdk_driver,
        .numa_node = device->numa_node,
        .rx_queues = ethdev->rx_queues,
        .link_speed_bps = link_speed_bps(ethdev),
        .link_interrupts = nic->conf.intr_conf.lsc,
        .rx_missed = ethdev->seen.imissed,
        .rx_errors = ethdev->seen.ierrors,
        .rx_no_mbuf = ethdev->seen.rx_nombuf,
        .tx_errors = ethdev->seen.oerrors,
    };
    if (count > 0)
        add_counters(ethdev->port_id, (unsigned)count, report);
}
