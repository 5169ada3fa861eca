#include <sys/eventfd.h>
#include <unistd.h>

#include "dataplane/packet_pool.h"
#include "dataplane/port_fitness.h"
#include "test/dataplane/nic/mock_nic.h"
#include "test/support/unit.h"

static struct error error;

static struct device *open_nic(uint8_t rx_queues)
{
    struct device *device = mock_open(rx_queues, &error);

    REQUIRE(device);
    return device;
}

static enum pause_passage passage(const struct device *device)
{
    return pause_support_for(&device->pauses, PROBE_PFC)->passage;
}

static bool leaves_pauses_to_software(void)
{
    return mock.flow_control.mode == RTE_ETH_FC_NONE && mock.flow_control.mac_ctrl_frame_fwd;
}

TEST(flow_control_is_off_while_a_nic_is_open_and_then_as_it_was)
{
    mock_start("net_ixgbe");

    struct device *device = open_nic(1);

    CHECK(leaves_pauses_to_software());
    CHECK_EQUAL(mock.flow_control.high_water, 77);
    device_close(device);
    CHECK(mock.flow_control.mode == RTE_ETH_FC_FULL && !mock.flow_control.mac_ctrl_frame_fwd);
}

TEST(each_drivers_answers_give_its_state)
{
    static const struct {
        struct mock_nic nic;
        enum pause_passage at_first, later;
    } cases[] = {
        {{.driver = "net_ixgbe"}, PAUSES_PASS, PAUSES_PASS},
        {{"net_ixgbe", .hides_forwarding = true}, PAUSES_CANNOT_PASS, PAUSES_CANNOT_PASS},
        {{"net_ixgbe", .get_result = -EIO}, PAUSES_UNKNOWN, PAUSES_UNKNOWN},
        {{.driver = "net_i40e"}, PAUSES_CANNOT_PASS, PAUSES_CANNOT_PASS},
        {{"net_e1000_em", .hides_forwarding = true}, PAUSES_UNKNOWN, PAUSES_UNKNOWN},
        {{"net_e1000_em", .ignores_set = true}, PAUSES_UNKNOWN, PAUSES_CANNOT_PASS},
        {{"net_ice", .get_result = -ENOTSUP}, PAUSES_UNKNOWN, PAUSES_UNKNOWN},
        {{"net_bnxt", .set_result = -ENOTSUP}, PAUSES_CANNOT_PASS, PAUSES_CANNOT_PASS},
        {{.driver = "net_unheard_of"}, PAUSES_UNKNOWN, PAUSES_UNKNOWN},
    };

    for (size_t index = 0; index < RTE_DIM(cases); index++) {
        mock = cases[index].nic;
        mock.max_rx_queues = 1;
        mock.flow_control.mode = RTE_ETH_FC_FULL;

        struct device *device = open_nic(1);

        CHECK_EQUAL(passage(device), cases[index].at_first);
        mock_watch_later(device);
        CHECK_EQUAL(passage(device), cases[index].later);
        CHECK(mock.sets <= 1); /* asking again and again could keep the link down */
        device_close(device);
    }
}

TEST(a_lost_setting_is_made_again_and_one_that_stays_lost_outweighs_a_probe)
{
    mock_start("net_ixgbe");

    struct device *device = open_nic(1);

    device->pauses.is_probed = true;
    device->pauses.by_probe[PROBE_PFC].passage = PAUSES_PASS;
    mock.flow_control.mac_ctrl_frame_fwd = 0;
    mock_watch_later(device);
    CHECK(leaves_pauses_to_software() && device->pauses.is_probed);

    mock.flow_control.mode = RTE_ETH_FC_FULL;
    mock.ignores_set = true;
    mock_watch_later(device);
    CHECK_EQUAL(passage(device), PAUSES_CANNOT_PASS);
    device_close(device);
}

TEST(a_reset_waits_for_the_worker_and_makes_the_setting_again)
{
    int fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    eventfd_t signals = 0;

    mock_start("net_ixgbe");
    nic_signal_events_on(fd);

    struct device *device = open_nic(1);

    mock_interrupt(RTE_ETH_EVENT_INTR_LSC);
    nic_watch(device);
    CHECK(device->link_up);
    mock_interrupt(RTE_ETH_EVENT_INTR_RESET);
    CHECK(eventfd_read(fd, &signals) == 0 && signals == 2);
    nic_watch(device);
    CHECK(!device->link_up && mock.resets == 0);

    mock.reset_result = -EAGAIN;
    nic_watch(device);
    CHECK(!device->link_up && mock.resets == 1 && !leaves_pauses_to_software());
    mock.reset_result = 0;
    mock_watch_later(device);
    CHECK(device->link_up && mock.resets == 2 && leaves_pauses_to_software());
    CHECK_EQUAL(passage(device), PAUSES_PASS);
    device_close(device);
    nic_signal_events_on(-1);
    close(fd);
}

TEST(queues_are_checked_against_the_nic)
{
    mock_start("net_x");
    CHECK(!mock_open(9, &error));
    CHECK_TEXT(error.message, "rx_queues = 9, and this NIC (net_x) has at most 8");
    mock.rss_fields = RTE_ETH_RSS_L2_PAYLOAD;
    CHECK(!mock_open(2, &error));
    CHECK_CONTAINS(error.message, "has no RSS");

    mock.rss_fields |= RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_NONFRAG_IPV6_UDP;
    device_close(open_nic(8));
    CHECK_EQUAL(mock.conf.rxmode.mq_mode, RTE_ETH_MQ_RX_RSS);
    CHECK_EQUAL(mock.conf.rx_adv_conf.rss_conf.rss_hf,
                RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_NONFRAG_IPV6_UDP);
    CHECK_EQUAL(nic_rx_descriptors(&(struct device_params){.rx_queues = 3}), 3 * 1024);
    CHECK_EQUAL(nic_rx_descriptors(&(struct device_params){.rx_queues = 16}), 16 * 512);
}

TEST(each_ring_is_sized_for_the_credit_that_is_promised)
{
    mock_start("net_x");
    mock.promised_frames = 8 * 1024;

    struct device *device = open_nic(4);

    CHECK_EQUAL(device->room_frames, 16384);
    CHECK_EQUAL(nic_mbufs_for_credit(&device->params, mock.promised_frames), 4 * 16384);
    device_close(device);
}

TEST(every_queue_is_emptied_in_its_order_and_a_full_one_starves_none)
{
    static const unsigned frames[] = {200, 0, 3, 40}, total = 243;

    for (unsigned most = 1; most <= BURST_PACKETS; most += BURST_PACKETS - 1) {
        mock_start("net_x");

        struct device *device = open_nic(RTE_DIM(frames));
        struct packet *packets[BURST_PACKETS];
        unsigned next[RTE_DIM(frames)] = {0};

        for (unsigned queue = 0; queue < RTE_DIM(frames); queue++)
            for (unsigned number = 0; number < frames[queue]; number++)
                mock_receive(queue, (uint8_t)number);
        for (unsigned left = total, count; left; left -= count) {
            count = device->driver->receive(device, packets, most);
            REQUIRE(count == RTE_MIN(most, left));
            for (unsigned each = 0; each < count; each++) {
                const uint8_t *frame = packet_data(packets[each]);

                CHECK_EQUAL(frame[1], next[frame[0]]++);
                CHECK(next[0] <= BURST_PACKETS || (next[2] == 3 && next[3] >= BURST_PACKETS));
                packet_free(packets[each]);
            }
        }
        CHECK_EQUAL(device->driver->receive(device, packets, most), 0);
        device_close(device);
    }
}

TEST(frames_that_the_nic_lost_are_booked_once_and_failed_refills_never)
{
    static struct nic_report report;

    mock_start("net_x");

    struct device *device = open_nic(1);

    mock.stats = (struct rte_eth_stats){.imissed = 5, .ierrors = 3, .rx_nombuf = 90, .oerrors = 2};
    nic_watch(device);
    mock.stats.imissed += 6;
    nic_watch(device);
    nic_describe(device, &report);
    CHECK(device->watched_losses.overflow == 11 && device->watched_losses.errors == 3);
    CHECK_EQUAL(device->watched_losses.no_memory, 0);
    CHECK(report.rx_missed == 11 && report.rx_errors == 3);
    CHECK(report.rx_no_mbuf == 90 && report.tx_errors == 2);
    device_close(device);
}

static void keep_warning(void *context, const char *message)
{
    error_append(context, "%s\n", message);
}

TEST(a_nic_that_cannot_pass_pauses_is_refused_only_where_it_would_become_lossless)
{
    mock_start("net_i40e");

    struct device *device = open_nic(1);
    struct port_fitness port = {"swp1", device, .now.pause_kind = PROBE_PFC};
    struct error warnings = {0};

    CHECK(port_fitness_check(&port, &error));
    port.now.lossless = true;
    CHECK(!port_fitness_check(&port, &error));
    CHECK_CONTAINS(error.message, "the i40e driver drops those that software sends");
    port.before = port.now;
    CHECK(port_fitness_check(&port, &error));
    port_fitness_warn(&port, &(struct warning_sink){keep_warning, &warnings});
    CHECK_CONTAINS(warnings.message, "port swp1: it is not lossless");
    device_close(device);
}
