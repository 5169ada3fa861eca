/* The views of an InfiniBand switch. */
#include "control/events/event.h"
#include "test/control/view/fixture.h"

static struct link_snapshot links[FIXTURE_PORTS];

/* Two lanes on each port, of which only VL1 of swp2 has seen traffic. */
static struct fixture *start(void)
{
    struct fixture *fixture = fixture_start();

    fixture->params.global.mode = MODE_INFINIBAND;
    fixture->snapshot.links = links;
    for (unsigned port = 0; port < FIXTURE_PORTS; port++) {
        fixture->port_params[port].link =
            (struct link_params){.lane_count = 2, .needs_credit = port};
        links[port] = (struct link_snapshot){.state = port ? LINK_ACTIVE : LINK_INIT};
    }
    links[1].xmit_wait_ns = 2500;
    links[1].counters = (struct link_counters){.xmit_wait_ticks = 31250, .vl15_dropped = 3};
    links[1].lanes[1] = (struct lane_snapshot){
        .buffer_blocks = 512,
        .used_blocks = 16,
        .peak_used_blocks = 32,
        .granted_blocks = 496,
        .abr = 4,
        .fccl_sent = 5,
        .credit_blocks = 6,
        .queued_packets = 7,
        .queued_blocks = 48,
        .peak_queued_blocks = 64,
        .fctbs = 10,
        .fccl_received = 11,
        .starved_ns = 1500,
        .initialised = true,
        .starved = true,
        .counters = {21, 22, 23, 24, 25, 26, .stalls = 27},
    };
    return fixture;
}

TEST(the_report_has_each_lanes_figures_under_their_names)
{
    struct error error;
    json_t *report = view_report(&start()->snapshot, &error);

    CHECK_TEXT(compact(at(report, "mode")), "'infiniband'");
    CHECK(!at(report, "buffer") && !at(report, "ports.swp2.queues"));
    CHECK_CONTAINS(compact(at(report, "ports.swp2")),
                   "'ecn_marked':0,'bit_errors':0,'crc_errors':0,'state_changes':0,'pfc_sent':0,'"
                   "pfc_received':0,'state':'active',"
                   "'xmit_wait_ns':2500,'counters':{'SymbolErrorCounter':0,");
    CHECK_TEXT(compact(at(report, "ports.swp2.counters.PortXmitWait")), "31250");
    CHECK_TEXT(compact(at(report, "ports.swp2.vls.1")),
               "{'vl':1,'rx_packets':21,'overruns':24,'tx_packets':22,'tx_bytes':23,"
               "'queued_packets':7,'queued_blocks':48,'peak_queued_blocks':64,'initialised':true,"
               "'credit_blocks':6,'starved':true,'starved_ns':1500,'stalled':false,'stalls':27,"
               "'fecn_marked':26,'buffer_blocks':512,'used_blocks':16,'peak_used_blocks':32,"
               "'granted_blocks':496,'healed_blocks':25,'fctbs':10,'fccl_received':11,'abr':4,"
               "'fccl_sent':5,'congestion_events':0,'late_packets':0}");
    CHECK_TEXT(compact(at(report, "ports.swp2.vls.2")),
               "{'vl':15,'rx_packets':0,'overruns':0,'tx_packets':0,'tx_bytes':0,"
               "'queued_packets':0,'queued_blocks':0,'peak_queued_blocks':0}");
    CHECK_TEXT(compact(at(report, "ports.swp1.vls.0.credit_blocks")), "null");
    json_decref(report);
}

/* With runs of blanks made one. */
static const char *squeezed(const char *view, enum view_style style)
{
    static char text[8192];
    char *end = text;

    for (const char *from = fixture_show(view, style); *from; from++)
        if (*from != ' ' || from[1] != ' ')
            *end++ = *from;
    *end = '\0';
    return text;
}

TEST(every_column_of_the_lane_views_finds_its_field)
{
    start();
    CHECK_CONTAINS(squeezed("credits", VIEW_TEXT),
                   "STALLS\nswp2 1 starved 6 48 1.50 us 22 512 16 32 496 21 24 25 27\n");
    CHECK_CONTAINS(squeezed("credits", VIEW_TEXT_ALL), "\nswp1 0 init - 0 ");
    CHECK_CONTAINS(squeezed("credits", VIEW_TEXT_ALL), "\nswp1 15 - - 0 ");
    CHECK_CONTAINS(squeezed("queues", VIEW_TEXT),
                   "STALLS\nswp2 1 22 23 B 26 3.00 KiB 4.00 KiB 1.50 us 27\n");
    CHECK_CONTAINS(squeezed("buffer", VIEW_TEXT),
                   "OVERRUNS\nswp2 1 32.0 KiB 1.00 KiB 2.00 KiB 21 24\n");
    CHECK_CONTAINS(squeezed("ports", VIEW_TEXT), "\nswp2 up active 100G 0 0 B 0 0 0 B 0 2.50 us\n");
}

TEST(counters_are_laid_out_as_perfquery_does)
{
    start();
    CHECK_TEXT(fixture_show("counters", VIEW_TEXT),
               "# Port counters: swp1 (init)\n"
               "# Port counters: swp2 (active)\n"
               "VL15Dropped:.....................3\n"
               "PortXmitWait:....................31250\n"
               "# Counters at 0 are left out; --all shows them.\n");
    CHECK_CONTAINS(fixture_show("counters", VIEW_TEXT_ALL),
                   "\nExcessiveBufferOverrunErrors:....0\n");
}

TEST(lids_are_shown_in_runs_and_routes_leads_to_them)
{
    static struct lid_params lids[] = {{1, 1, 0}, {16, 31, 1}, {0xc000, 0xc001, 1}};
    static struct port_set_params sets[] = {{0, 1, BALANCE_ADAPTIVE, ELIGIBLE_ALL},
                                            {0, 2, BALANCE_HASH, ELIGIBLE_MARKED}};
    static uint16_t members[] = {1, 0};
    struct switch_params *params = &start()->params;

    CHECK_TEXT(fixture_show("lids", VIEW_TEXT), "The forwarding tables are empty.\n");
    params->lids = lids;
    params->lid_count = 3;
    params->port_sets = sets;
    params->set_members = members;
    params->global.infiniband.lid = 7;
    CHECK_TEXT(squeezed("routes", VIEW_TEXT), "LID TYPE BALANCE ELIGIBLE ACTIVE VIA\n"
                                              "1 unicast - - 1/1 swp2\n"
                                              "16-31 unicast hash marked 1/2 swp2, swp1\n"
                                              "0xc000-0xc001 multicast - - 1/2 swp2, swp1\n"
                                              "\nTHE SWITCH'S OWN LID\n 7\n");

    json_t *shown = fixture_json("lids");

    CHECK_TEXT(compact(at(shown, "lids.1")),
               "{'first_lid':16,'last_lid':31,'type':'unicast','balance':'hash',"
               "'eligible':'marked','active_ports':1,'via':['swp2','swp1']}");
    json_decref(shown);
}

TEST(a_view_of_the_other_mode_says_what_to_use)
{
    start();
    CHECK_CONTAINS(fixture_show("pfc", VIEW_TEXT), "see 'swctl show credits'.\n");
    CHECK_CONTAINS(fixture_show("fdb", VIEW_JSON), "\"note\": \"An InfiniBand switch");
    CHECK_CONTAINS(fixture_show("neighbors", VIEW_TEXT), "show lids");
    CHECK_CONTAINS(fixture_show("ecmp", VIEW_TEXT), "show lids");
    fixture_start();
    CHECK_CONTAINS(fixture_show("credits", VIEW_TEXT), "show pfc");
    CHECK_CONTAINS(fixture_show("counters", VIEW_TEXT), "show ports");
    CHECK_CONTAINS(fixture_show("lids", VIEW_TEXT), "show routes");
}

#define SAMPLE(why, length, text)                                       \
    {                                                                   \
        .cause = (why), .is_infiniband = true, .frame_bytes = (length), \
        .stored_bytes = sizeof(text) - 1, .bytes = "" text              \
    }
#define LRH(next) "\x20" next "\xc0\x01\x00\x07\x00\x09"
#define BTH "\x64\x00\x80\x01\xff\x01\x02\x03\xff\x04\x05\x06"
#define TEN_ZEROS "\0\0\0\0\0\0\0\0\0\0"

TEST(a_drop_record_has_as_many_of_the_headers_as_its_packet)
{
    static const struct wjh_event samples[] = {
        SAMPLE(DROP_DLID_UNMAPPED, 30, LRH("\xc2") BTH),
        SAMPLE(DROP_DLID_UNMAPPED, 70, LRH("\xc3") TEN_ZEROS TEN_ZEROS TEN_ZEROS TEN_ZEROS BTH),
        SAMPLE(DROP_PACKET_LENGTH_ERROR, 20, LRH("\xc3") BTH),
        SAMPLE(DROP_PACKET_LENGTH_ERROR, 2, "\x20\xc2"),
        SAMPLE(DROP_LPCRC_ERROR, 6, "\x00\x41\x31\x41\x00\x00"),
        SAMPLE(DROP_NOT_INFINIBAND, 14, "\2\0\0\0\0\1\2\0\0\0\0\2\x88\xcc"),
    };
    static const char *const expected[] = {
        ("'slid':9,'dlid':49153,'sl':12,'vl':2,'opcode':100,'pkey':32769,'destination_qp':66051,"
         "'psn':263430,"),
        "'vl':2,'opcode':100,'pkey':32769,'destination_qp':66051,'psn':263430,",
        "'sl':12,'vl':2,'frame_hex'",
        "'frame_bytes':2,'frame_hex'",
        "'flow_control':true,'vl':3,",
        "'source_mac':'02:00:00:00:00:02'",
    };
    struct fixture *fixture = start();

    fixture->source.drops = samples;
    fixture->source.drop_count = sizeof(samples) / sizeof(*samples);

    json_t *shown = fixture_json("drops");

    for (size_t index = 0; index < fixture->source.drop_count; index++)
        CHECK_CONTAINS(compact(json_array_get(at(shown, "recent"), index)), expected[index]);
    CHECK_CONTAINS(squeezed("drops", VIEW_TEXT),
                   "dlid_unmapped 9 0xc001 12 2 0x8001 66051 263430 30\n");
    json_decref(shown);
}
