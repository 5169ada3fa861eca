#include "test/control/view/fixture.h"

static const struct quota_snapshot quota = {{1, 2}, {3, 4}, {5, 5}, {6, 7}};

#define QUOTA_JSON                                                                 \
    "'used_bytes':100,'peak_bytes':300,'used_descriptors':2,'peak_descriptors':4," \
    "'reserve_bytes':500,'limit_bytes':600,'limit_descriptors':7"

/* Scripts rely on these names, so each is spelt out here. */
TEST(the_report_has_each_figure_under_its_name)
{
    struct fixture *fixture = fixture_start();
    struct port_snapshot *port = &fixture->ports[1];
    struct error error;

    fixture->snapshot.totals = (struct packet_totals){1, 2, 3, 4, 5, 6};
    fixture->snapshot.drops[DROP_TAIL_DROP] = UINT64_C(1) << 40;
    port->counters = (struct port_counters){.rx_packets = 1,
                                            .rx_bytes = 2,
                                            .rx_dropped = 3,
                                            .tx_packets = 4,
                                            .tx_bytes = 5,
                                            .tx_dropped = 6,
                                            .pfc_sent = 7,
                                            .pfc_received = 8,
                                            .pause_sent = 9,
                                            .pause_received = 10,
                                            .ecn_marked = 11,
                                            .bit_errors = 12,
                                            .crc_errors = 13,
                                            .state_changes = 14};
    port->queues[3] = (struct queue_snapshot){quota,
                                              {.tx_packets = 11,
                                               .tx_bytes = 12,
                                               .tail_dropped = 13,
                                               .wred_dropped = 14,
                                               .ecn_marked = 15,
                                               .watchdog_dropped = 16,
                                               .storms = 17,
                                               .storms_ended = 18},
                                              {19, 20},
                                              .paused = true};
    port->groups[2] = (struct group_snapshot){quota, {{20}, {21}, {22}}, {23}, {24}, {25, 26}};
    port->priorities[5] = (struct priority_snapshot){{1, 2, 3, 4, 5, 6}, true, false, true};
    port->pools[1] = quota;

    json_t *report = view_report(&fixture->snapshot, &error);

    CHECK_CONTAINS(compact(report),
                   "{'version':1,'mode':'ethernet','slowdown':1,'packets':{'received':1,'generated'"
                   ":2,'sent':3,'dropped':4,"
                   "'consumed':5,'queued':6},'drops':{'tail_drop':1099511627776},");
    CHECK_CONTAINS(compact(at(report, "ports.swp2")),
                   "{'link':'up','speed_bps':100000000000,'design_speed_bps':null,"
                   "'mtu_bytes':1500,'rx_packets':1,"
                   "'rx_bytes':2,'rx_dropped':3,'tx_packets':4,'tx_bytes':5,'tx_dropped':6,"
                   "'ecn_marked':11,'bit_errors':12,'crc_errors':13,'state_changes':14,"
                   "'pfc_sent':7,'pfc_received':8,'pause_sent':9,'pause_received':10,");
    CHECK_TEXT(compact(at(report, "ports.swp2.queues.3")),
               "{'queue':3,'pool':'out','paused':true,'tx_packets':11,'tx_bytes':12,"
               "'ecn_marked':15,'tail_dropped':13,'wred_dropped':14,'watchdog_dropped':16,"
               "'in_storm':false,'storms':17,'storms_ended':18,'congestion_events':19,"
               "'late_packets':20," QUOTA_JSON "}");
    CHECK_TEXT(compact(at(report, "ports.swp2.priority_groups.2")),
               "{'group':2,'pool':'in','admitted_packets':25," QUOTA_JSON
               ",'headroom_bytes':2000,'xoff_threshold_bytes':2100,'xon_threshold_bytes':2200,"
               "'headroom_used_bytes':2300,'headroom_peak_bytes':2400,'headroom_dropped':26}");
    CHECK_TEXT(compact(at(report, "ports.swp2.priorities.5")),
               "{'priority':5,'lossless':true,'pausing':false,'paused':true,'xoff_sent':1,"
               "'xon_sent':2,'xoff_received':3,'xon_received':4,'pausing_ns':5,'paused_ns':6}");
    CHECK_TEXT(compact(at(report, "ports.swp2.pools.1")), "{'pool':'out'," QUOTA_JSON "}");

    json_t *shown = fixture_json("ports");

    CHECK(json_equal(at(shown, "ports"), at(report, "ports")));
    json_decref(shown);
    json_decref(report);
}

TEST(a_buffer_past_four_gibibytes_is_counted_in_full)
{
    struct fixture *fixture = fixture_start();

    fixture->params.global.descriptors = 9;
    fixture->snapshot.layout =
        (struct buffer_layout){{100000000, 9}, {2}, {3}, {99999995}, .pools[1] = {40, 8}};
    fixture->snapshot.pools[1] = (struct pool_snapshot){{10, 1}, {20, 2}};

    json_t *shown = fixture_json("buffer");

    CHECK_CONTAINS(compact(at(shown, "buffer")),
                   "{'size_bytes':10000000000,'headroom_bytes':200,'reserved_bytes':300,"
                   "'shared_bytes':9999999500,'cell_bytes':100,'descriptors':9,");
    CHECK_TEXT(compact(at(shown, "buffer.pools.1")),
               "{'pool':'out','side':'egress','size_bytes':4000,'descriptors':8,'used_bytes':1000,"
               "'peak_bytes':2000,'used_descriptors':1,'peak_descriptors':2}");
    json_decref(shown);
}

TEST(ports_show_their_links_and_only_the_columns_in_use)
{
    struct fixture *fixture = fixture_start();

    fixture->ports[0].link_up = false;
    fixture->ports[0].counters = (struct port_counters){.rx_packets = 2, 3072, .pfc_sent = 5};
    fixture->port_params[1].enabled = false;
    CHECK_TEXT(
        fixture_show("ports", VIEW_TEXT),
        "PORT  LINK      SPEED  RX PKTS  RX BYTES  RX DROP  TX PKTS  TX BYTES  TX DROP  PFC TX\n"
        "swp1  down       100G        2  3.00 KiB        0        0       0 B        0       5\n"
        "swp2  disabled   100G        0       0 B        0        0       0 B        0       0\n");
}

/* A column whose field is misspelt would show nothing but "-". */
TEST(every_column_of_the_port_views_finds_its_field)
{
    static const char *const views[] = {"ports", "queues", "buffer", "pfc"};
    static const struct device_report devices[FIXTURE_PORTS] = {
        [1].nic = {"net_x", .link_speed_bps = 1000000000, .counter_count = 1,
                   .counters = {{"crc"}}},
    };

    struct fixture *fixture = fixture_start();

    fixture->source.devices = devices;
    fixture->source.timing = &(struct timing_report){.worker_count = 1};
    for (unsigned port = 0; port < FIXTURE_PORTS; port++)
        fixture->port_params[port].design_speed_bps = 400000000000;
    for (unsigned index = 0; index < sizeof(views) / sizeof(*views); index++) {
        CHECK_CONTAINS(fixture_show(views[index], VIEW_TEXT_ALL), "\nswp2 ");
        CHECK(!strchr(fixture_show(views[index], VIEW_TEXT_ALL), '-'));
    }
    CHECK_TEXT(fixture_show("queues", VIEW_TEXT), "Every queue is idle.\n");
}

TEST(a_nics_own_counters_are_shown_apart_and_only_for_a_nic)
{
    static const struct device_report devices[FIXTURE_PORTS] = {
        {PAUSES_PASS, "virtual", {0}},
        {PAUSES_CANNOT_PASS,
         "why",
         {"net_x", -1, 4, 0, true, 1, 2, 3, 5, 2, {{"rx_crc_errors", 7}, {"tx_drops", 0}}}},
    };

    fixture_start()->source.devices = devices;
    CHECK_CONTAINS(fixture_show("ports", VIEW_TEXT),
                   "\nPORT  DRIVER  NODE  LINK SPEED  QUEUES  PAUSE FRAMES  RX MISSED  RX ERRORS  "
                   "NO MBUF  TX ERRORS\n"
                   "swp2  net_x      -           -       4  cannot                1          2  "
                   "      3          5\n"
                   "\nPORT  NIC'S COUNTER  COUNT\n"
                   "swp2  rx_crc_errors      7\n");

    json_t *shown = fixture_json("ports");

    CHECK_TEXT(compact(at(shown, "ports.swp2.nic")),
               "{'driver':'net_x','numa_node':null,'rx_queues':4,'link_speed_bps':null,"
               "'link_interrupts':true,'rx_missed':1,'rx_errors':2,'rx_no_mbuf':3,'tx_errors':5,"
               "'counters':[{'name':'rx_crc_errors','value':7},{'name':'tx_drops','value':0}]}");
    CHECK(!json_object_get(at(shown, "ports.swp1"), "nic"));
    json_decref(shown);
}

static struct fixture *start_router(void)
{
    static struct address_params addresses[3];
    static struct path_params paths[5];
    static struct route_params routes[6];
    static struct ecmp_params ecmps[] = {
        {0, 1, BALANCE_HASH, ELIGIBLE_MARKED},
        {1, 2, BALANCE_ADAPTIVE, ELIGIBLE_ROCE},
        {3, 2, BALANCE_HASH, ELIGIBLE_MARKED},
    };
    static struct path_snapshot loads[] = {
        {9, 900, 0, PATH_UP}, {1, 1000, 0, PATH_DOWN},          {3, 2000, 1, PATH_UP},
        {0, 0, 0, PATH_UP},   {0, 0, NO_PORT, PATH_UNRESOLVED},
    };
    static struct ecmp_snapshot groups[] = {{0}, {2}, {0}};
    struct fixture *fixture = fixture_start();

    addresses[0] = (struct address_params){prefix("fd00::1", 64), 7, false};
    addresses[1] = (struct address_params){prefix("10.0.1.1", 24), interface_of_port(0), false};
    addresses[2] = (struct address_params){prefix("10.0.1.9", 24), interface_of_port(0), false};
    for (uint8_t index = 0; index < 5; index++)
        paths[index] =
            (struct path_params){{{10, 0, 1, 2 + index}, IP_V4}, 1 + index, interface_of_port(0)};
    routes[0] = (struct route_params){1, prefix("10.10.0.0", 16), false};
    routes[1] = (struct route_params){2, prefix("10.9.0.0", 24), true};
    routes[2] = (struct route_params){1, prefix("10.9.0.0", 16), false};
    routes[3] = (struct route_params){ECMP_BLACKHOLE, prefix("10.0.1.0", 24), false};
    routes[4] = (struct route_params){ECMP_BLACKHOLE, prefix("::", 0), false};
    routes[5] = (struct route_params){0, prefix("0.0.0.0", 0), false};
    fixture->params = (struct switch_params){fixture->params.global,
                                             fixture->port_params,
                                             FIXTURE_PORTS,
                                             .addresses = addresses,
                                             3,
                                             .paths = paths,
                                             5,
                                             ecmps,
                                             3,
                                             routes,
                                             6};
    fixture->snapshot.paths = loads;
    fixture->snapshot.ecmps = groups;
    return fixture;
}

TEST(routes_are_sorted_and_a_connected_subnet_hides_its_equals)
{
    start_router();
    CHECK_TEXT(fixture_show("routes", VIEW_TEXT),
               "PREFIX        TYPE       ORIGIN  INTERFACE  ECMP  BALANCE   VIA\n"
               "0.0.0.0/0     static     config  swp1          -  -         10.0.1.2\n"
               "10.0.1.0/24   connected  config  swp1          -  -         -\n"
               "10.9.0.0/16   static     config  -             1  adaptive  10.0.1.3, 10.0.1.4\n"
               "10.9.0.0/24   dynamic    kernel  -             2  hash      10.0.1.5, 10.0.1.6\n"
               "10.10.0.0/16  static     config  -             1  adaptive  10.0.1.3, 10.0.1.4\n"
               "::/0          blackhole  config  -             -  -         -\n"
               "fd00::/64     connected  config  vlan7         -  -         -\n");
}

TEST(ecmp_gives_each_members_share_of_the_bytes)
{
    start_router();
    CHECK_TEXT(
        fixture_show("ecmp", VIEW_TEXT),
        "GROUP  BALANCE   ELIGIBLE  PACKETS  NOT ELIGIBLE  ROUTES  PREFIXES\n"
        "    1  adaptive  roce            4             2       2  10.9.0.0/16, 10.10.0.0/16\n"
        "    2  hash      -               0             0       1  10.9.0.0/24\n"
        "\n"
        "GROUP  VIA       PORT  STATE       WEIGHT  PACKETS     BYTES  SHARE\n"
        "    1  10.0.1.3  swp1  down             2        1    1000 B  33.3%\n"
        "    1  10.0.1.4  swp2  up               3        3  1.95 KiB  66.7%\n"
        "    2  10.0.1.5  swp1  up               4        0       0 B   0.0%\n"
        "    2  10.0.1.6  -     unresolved       5        0       0 B   0.0%\n");
}

TEST(the_report_has_only_the_groups_that_carried_packets)
{
    struct error error;
    json_t *report = view_report(&start_router()->snapshot, &error);

    CHECK_TEXT(compact(at(report, "ecmp")),
               "[{'group':1,'balance':'adaptive','eligible':'roce','packets':4,'bytes':3000,"
               "'not_eligible_packets':2,'route_count':2,'routes':['10.9.0.0/16','10.10.0.0/16'],"
               "'members':[{'via':'10.0.1.3','weight':2,'state':'down','port':'swp1','packets':1,"
               "'bytes':1000,'share_percent':33.33},{'via':'10.0.1.4','weight':3,'state':'up',"
               "'port':'swp2','packets':3,'bytes':2000,'share_percent':66.67}]}]");
    json_decref(report);
}

TEST(the_mac_table_is_sorted_by_vlan_and_address)
{
    struct fixture *fixture = fixture_start();
    struct fdb_snapshot entries[] = {
        {{{2, 0, 0, 0, 0, 1}}, 20, NO_PORT, true, 0},
        {{{2, 0, 0, 0, 1, 0}}, 3, 0, true, 0},
        {{{2, 0, 0, 0, 0, 0xff}}, 3, 1, false, 1500 * PS_PER_MS},
    };

    CHECK_TEXT(fixture_show("fdb", VIEW_TEXT), "The MAC table is empty.\n");
    fixture->snapshot.fdb = entries;
    fixture->snapshot.fdb_count = 3;
    fixture->snapshot.macs_not_learned = 4;
    CHECK_TEXT(fixture_show("fdb", VIEW_TEXT), "VLAN  MAC                PORT  TYPE        AGE\n"
                                               "   3  02:00:00:00:00:ff  swp2  learned  1.50 s\n"
                                               "   3  02:00:00:00:01:00  swp1  static        -\n"
                                               "  20  02:00:00:00:00:01  -     discard       -\n"
                                               "\n"
                                               "NOT LEARNED: TABLE FULL\n"
                                               "                      4\n");
}

TEST(neighbors_are_sorted_by_address_and_have_a_mac_once_it_is_known)
{
    struct fixture *fixture = fixture_start();
    struct neighbor_snapshot entries[] = {
        {ip("fd00::2"), {{2, 0, 0, 0, 0, 3}}, 7, NEIGHBOR_STALE, 2 * PS_PER_MS, true},
        {ip("10.0.0.10"), {{2, 0, 0, 0, 0, 2}}, 7, NEIGHBOR_FAILED, 0, false},
        {ip("10.0.0.9"), {{2, 0, 0, 0, 0, 1}}, interface_of_port(1), NEIGHBOR_STATIC, 0, false},
    };

    fixture->snapshot.neighbors = entries;
    fixture->snapshot.neighbor_count = 3;
    CHECK_TEXT(fixture_show("neighbors", VIEW_TEXT),
               "ADDRESS    MAC                INTERFACE  STATE   ORIGIN    AGE\n"
               "10.0.0.9   02:00:00:00:00:01  swp2       static  config      -\n"
               "10.0.0.10  -                  vlan7      failed  learned  0 ms\n"
               "fd00::2    02:00:00:00:00:03  vlan7      stale   kernel   2 ms\n");
}
