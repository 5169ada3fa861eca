#include "test/dataplane/nic/mock_nic.h"

#include <rte_ring.h>

#include "dataplane/eal.h"
#include "dataplane/packet_pool.h"
#include "test/support/unit.h"

#define NAME "net_ring_mock"

#define WRAP(name)                                                       \
    typeof(rte_eth_##name) mock_##name __asm__("__wrap_rte_eth_" #name); \
    typeof(rte_eth_##name) real_##name __asm__("__real_rte_eth_" #name)

WRAP(dev_callback_register);
WRAP(dev_configure);
WRAP(dev_flow_ctrl_get);
WRAP(dev_flow_ctrl_set);
WRAP(dev_info_get);
WRAP(dev_reset);
WRAP(stats_get);

struct mock_nic mock;

static struct {
    rte_eth_dev_cb_fn call;
    void *argument;
} listeners[RTE_ETH_EVENT_MAX];

int mock_dev_callback_register(uint16_t port_id, enum rte_eth_event_type event,
                               rte_eth_dev_cb_fn call, void *argument)
{
    listeners[event].call = call;
    listeners[event].argument = argument;
    return real_dev_callback_register(port_id, event, call, argument);
}

int mock_dev_configure(uint16_t port_id, uint16_t rx_queues, uint16_t tx_queues,
                       const struct rte_eth_conf *conf)
{
    mock.conf = *conf;
    return real_dev_configure(port_id, rx_queues, tx_queues, &(struct rte_eth_conf){0});
}

int mock_dev_flow_ctrl_get(uint16_t port_id, struct rte_eth_fc_conf *setting)
{
    (void)port_id;
    *setting = mock.flow_control;
    setting->mac_ctrl_frame_fwd &= !mock.hides_forwarding;
    return mock.get_result;
}

int mock_dev_flow_ctrl_set(uint16_t port_id, struct rte_eth_fc_conf *setting)
{
    (void)port_id;
    mock.sets++;
    if (mock.set_result == 0 && !mock.ignores_set)
        mock.flow_control = *setting;
    return mock.set_result;
}

int mock_dev_info_get(uint16_t port_id, struct rte_eth_dev_info *info)
{
    int result = real_dev_info_get(port_id, info);

    info->driver_name = mock.driver;
    info->max_rx_queues = mock.max_rx_queues;
    info->flow_type_rss_offloads = mock.rss_fields;
    return result;
}

static void power_on(void)
{
    mock.flow_control = (struct rte_eth_fc_conf){.mode = RTE_ETH_FC_FULL, .high_water = 77};
}

int mock_dev_reset(uint16_t port_id)
{
    mock.resets++;
    power_on();
    REQUIRE(rte_eth_dev_stop(port_id) == 0);
    return mock.reset_result;
}

int mock_stats_get(uint16_t port_id, struct rte_eth_stats *stats)
{
    (void)port_id;
    *stats = mock.stats;
    return 0;
}

struct rte_mempool *mock_mempool(void)
{
    static const struct live_params live;
    static struct packet_pool *pool;
    struct eal_settings settings = {0};
    struct error error;
    cpu_set_t cpus;

    if (!pool) {
        REQUIRE(sched_getaffinity(0, sizeof(cpus), &cpus) == 0);
        REQUIRE(
            host_choose_cpus(&live, &cpus, settings.worker_cpus, &settings.worker_count, &error));
        REQUIRE(eal_start(&settings, &cpus, &live, 0, &error));
        pool = packet_pool_create(false, SOCKET_ID_ANY, &error);
        REQUIRE(pool && packet_pool_grow(pool, 2048, &error));
    }
    return packet_pool_mempool(pool);
}

void mock_start(const char *driver)
{
    mock = (struct mock_nic){driver, .max_rx_queues = 8, .rss_fields = UINT64_MAX};
    power_on();
}

static struct rte_ring *ring_of(unsigned queue)
{
    char name[RTE_RING_NAMESIZE];

    snprintf(name, sizeof(name), "ETH_RXTX%u_" NAME, queue);
    return rte_ring_lookup(name);
}

struct device *mock_open(uint8_t rx_queues, struct error *error)
{
    static const struct device_driver driver = {NIC_DRIVER_FIELDS};
    struct rte_mempool *mempool = mock_mempool();
    struct device *device = calloc(1, driver.struct_bytes);

    REQUIRE(device);
    *device = (struct device){.driver = &driver,
                              .mempool = mempool,
                              .promised_frames = mock.promised_frames,
                              .params.rx_queues = rx_queues};
    if (nic_start(device, NAME, error)) {
        nic_watch(device);
        return device;
    }
    device_close(device);
    return NULL;
}

void mock_receive(unsigned queue, uint8_t number)
{
    uint8_t frame[60] = {(uint8_t)queue, number};
    struct packet *packet = packet_from_frame(mock_mempool(), frame, sizeof(frame));

    REQUIRE(packet && ring_of(queue) && rte_ring_enqueue(ring_of(queue), packet) == 0);
}

void mock_interrupt(enum rte_eth_event_type event)
{
    REQUIRE(listeners[event].call);
    listeners[event].call(0, event, listeners[event].argument, NULL);
}

void mock_watch_later(struct device *device)
{
    ((struct nic *)device)->next_review_ns = 0;
    nic_watch(device);
}
