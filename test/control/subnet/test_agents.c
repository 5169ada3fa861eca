/* Nodes and their agents, in a row: adapter 0, switches 1 and 2, and adapter 3. */
#include <stdlib.h>

#include "control/config/config.h"
#include "control/subnet/link_rate.h"
#include "control/subnet/subnet.h"
#include "pipeline/base/random.h"
#include "pipeline/plan.h"
#include "test/support/unit.h"

#define NODE_COUNT 4
#define PORT_COUNT 4
#define SPEED_BPS UINT64_C(400000000000)
#define LOST 0xffff
#define BAD_VALUE UMAD_STATUS_INVALID_ATTR_VALUE

static struct error error;

/* Each node's port 2, or an adapter's only one, leads to port 1 of the next. */
static struct row {
    struct subnet *subnet;
    struct mad_client client; /* on node 0 */
    struct mad heard;
    unsigned trap_count;
} row;

static struct switch_params *compile_switch(void)
{
    static const char text[] = "[switch]\nmode = infiniband\n[port ib1-4]\nspeed = NDR\n"
                               "hoq_lifetime = 5ms\n";
    struct config *config = config_parse(text, sizeof(text) - 1, "row.ini", ".", &error);
    struct switch_params *params = config ? config_compile(config, NULL, NULL, &error) : NULL;

    config_free(config);
    REQUIRE(params);
    return params;
}

static struct managed_node *node(uint32_t index)
{
    return subnet_node(row.subnet, index);
}

static bool hear(void *context, const struct mad *mad)
{
    (void)context;
    if (mad->header.method == UMAD_METHOD_TRAP)
        row.trap_count++;
    else
        row.heard = *mad;
    return true;
}

static void open_row(void)
{
    struct switch_params *params = compile_switch();

    row = (struct row){subnet_create(NODE_COUNT, &error), .client.receive = hear};
    REQUIRE(row.subnet);
    for (uint32_t index = 0; index < NODE_COUNT; index++)
        REQUIRE(index == 1 || index == 2
                    ? node_open_switch(node(index), index << 4, "switch", params, &error)
                    : node_open_adapter(node(index), index << 4, "host", params->ports, &error));
    for (uint32_t index = 0; index + 1 < NODE_COUNT; index++) {
        struct subnet_port end = {index, index ? 2 : 1};

        REQUIRE(subnet_join(row.subnet, end, (struct subnet_port){index + 1, 1}, &error));
        subnet_set_link(row.subnet, end, true, SPEED_BPS);
    }
    subnet_send_traps(row.subnet);
    subnet_attach(row.subnet, 0, &row.client);
    switch_params_free(params);
}

static struct mad request(uint8_t class, uint16_t dlid, uint16_t attribute, uint32_t modifier)
{
    return (struct mad){.smp = {UMAD_BASE_VERSION, class, 1, UMAD_METHOD_GET,
                                .attr_id = htobe16(attribute), .attr_mod = htobe32(modifier)},
                        .dlid = dlid};
}

static struct mad directed(uint8_t to, uint16_t attribute, uint32_t modifier)
{
    struct mad mad = request(UMAD_CLASS_SUBN_DIRECTED_ROUTE, PERMISSIVE_LID, attribute, modifier);

    mad.smp.hop_cnt = to;
    mad.smp.dr_slid = mad.smp.dr_dlid = PERMISSIVE_LID;
    memcpy(mad.smp.initial_path, (uint8_t[]){0, 1, 2, 2}, NODE_COUNT);
    return mad;
}

static uint16_t ask(struct mad mad)
{
    return subnet_send(row.subnet, 0, &mad) ? mad_status(&row.heard) : LOST;
}

static uint16_t set(struct mad mad, const void *data)
{
    mad.header.method = UMAD_METHOD_SET;
    memcpy(mad.smp.data, data, UMAD_LEN_SMP_DATA);
    return ask(mad);
}

/* Reads the attribute, changes one field, and writes it back, as a manager would. */
static uint16_t change(struct mad mad, enum MAD_FIELDS field, uint32_t value)
{
    uint8_t *data = row.heard.smp.data;

    REQUIRE(ask(mad) == 0);
    if (mad_attribute(&mad) == UMAD_SM_ATTR_PORT_INFO) {
        mad_set_field(data, 0, IB_PORT_STATE_F, 0);
        mad_set_field(data, 0, IB_PORT_PHYS_STATE_F, 0);
    }
    mad_set_field(data, 0, field, value);
    return set(mad, data);
}

static uint16_t change_port(uint8_t at, unsigned port, enum MAD_FIELDS field, uint32_t value)
{
    return change(directed(at, UMAD_SM_ATTR_PORT_INFO, port), field, value);
}

static void set_routes(uint8_t at, const uint8_t ports[NODE_COUNT])
{
    uint8_t block[LIDS_PER_BLOCK];

    memset(block, NO_ROUTE, sizeof(block));
    memcpy(block + 1, ports, NODE_COUNT);
    CHECK_EQUAL(set(directed(at, UMAD_SM_ATTR_LINEAR_FT, 0), block), 0);
}

/* Node n gets LID n + 1. */
static void open_routed_row(void)
{
    open_row();
    for (uint8_t at = 0; at < NODE_COUNT; at++) {
        CHECK_EQUAL(change_port(at, 0, IB_PORT_LID_F, at + 1U), 0);
        CHECK_EQUAL(change_port(at, 0, IB_PORT_SMLID_F, 1), 0);
    }
    set_routes(1, (uint8_t[]){1, 0, 2, 2});
    set_routes(2, (uint8_t[]){1, 1, 0, 2});
    for (uint8_t at = 1; at <= 2; at++)
        CHECK_EQUAL(change(directed(at, UMAD_SM_ATTR_SWITCH_INFO, 0), IB_SW_LINEAR_FDB_TOP_F, 4),
                    0);
}

static uint64_t guid_from(struct mad mad)
{
    return ask(mad) ? UINT64_MAX : mad_get_field64(row.heard.smp.data, 0, IB_NODE_GUID_F);
}

static struct mad node_info_of(uint16_t lid)
{
    return request(UMAD_CLASS_SUBN_LID_ROUTED, lid, UMAD_SM_ATTR_NODE_INFO, 0);
}

TEST(a_directed_route_needs_no_lid_and_may_start_or_end_with_one)
{
    struct mad by_lid_first = directed(1, UMAD_SM_ATTR_NODE_INFO, 0), by_lid_last = by_lid_first;

    open_row();
    for (uint8_t at = 0; at < NODE_COUNT; at++)
        CHECK_EQUAL(guid_from(directed(at, UMAD_SM_ATTR_NODE_INFO, 0)), at << 4);
    CHECK_EQUAL(ask(node_info_of(4)), LOST);
    subnet_free(row.subnet);

    open_routed_row();
    by_lid_first.dlid = 3;
    by_lid_first.smp.dr_slid = htobe16(1);
    by_lid_first.smp.initial_path[1] = 2;
    CHECK_EQUAL(guid_from(by_lid_first), 3 << 4);
    by_lid_last.smp.dr_dlid = htobe16(4);
    CHECK_EQUAL(guid_from(by_lid_last), 3 << 4);
    subnet_free(row.subnet);
}

TEST(a_route_by_lid_is_the_one_in_the_tables)
{
    open_routed_row();
    CHECK_EQUAL(guid_from(node_info_of(4)), 3 << 4);
    set_routes(2, (uint8_t[]){NO_ROUTE, 1, 0, 2}); /* no way back */
    CHECK_EQUAL(ask(node_info_of(4)), LOST);
    set_routes(2, (uint8_t[]){1, 1, 0, 1}); /* a loop */
    CHECK_EQUAL(ask(node_info_of(4)), LOST);
    CHECK_EQUAL(guid_from(node_info_of(3)), 2 << 4);
    CHECK_EQUAL(change(directed(1, UMAD_SM_ATTR_SWITCH_INFO, 0), IB_SW_LINEAR_FDB_TOP_F, 2), 0);
    CHECK_EQUAL(ask(node_info_of(3)), LOST);
    subnet_free(row.subnet);
}

TEST(a_port_is_armed_before_it_is_active_and_only_then_carries_other_classes)
{
    struct mad counters = request(UMAD_CLASS_PERF_MGMT, 2, IB_GSI_PORT_COUNTERS, 0);

    open_routed_row();
    CHECK_EQUAL(change_port(1, 1, IB_PORT_STATE_F, LINK_ACTIVE), BAD_VALUE);
    CHECK_EQUAL(change_port(1, 3, IB_PORT_STATE_F, LINK_ARMED), BAD_VALUE); /* it has no cable */
    for (unsigned state = LINK_ARMED; state <= LINK_ACTIVE; state++) {
        CHECK_EQUAL(ask(counters), LOST);
        CHECK_EQUAL(change_port(0, 1, IB_PORT_STATE_F, state), 0);
        CHECK_EQUAL(change_port(1, 1, IB_PORT_STATE_F, state), 0);
    }
    CHECK_EQUAL(ask(counters), 0);
    CHECK_EQUAL(change_port(1, 1, IB_PORT_STATE_F, LINK_DOWN), 0);
    CHECK(node(0)->ports[1].state == LINK_INIT && node(1)->ports[1].state == LINK_INIT);
    subnet_free(row.subnet);
}

TEST(a_disabled_port_takes_its_link_down_and_the_switch_sends_a_trap)
{
    open_routed_row();
    node_set_manager(node(0), true);
    subnet_send_traps(row.subnet);
    CHECK_EQUAL(row.trap_count, 1);
    CHECK_EQUAL(change(directed(2, UMAD_SM_ATTR_SWITCH_INFO, 0), IB_SW_STATE_CHANGE_F, 1), 0);
    CHECK(!node(2)->port_state_changed);
    CHECK_EQUAL(change_port(3, 1, IB_PORT_PHYS_STATE_F, PHYSICAL_DISABLED), 0);
    CHECK(node(2)->ports[2].state == LINK_DOWN && node(2)->port_state_changed);
    CHECK_EQUAL(row.trap_count, 2);
    subnet_set_link(row.subnet, (struct subnet_port){2, 2}, true, SPEED_BPS);
    CHECK_EQUAL(ask(node_info_of(4)), LOST);
    CHECK_EQUAL(node(2)->ports[2].counters.link_downs, 1);
    subnet_free(row.subnet);
}

TEST(narrow_counters_saturate_and_each_is_reset_alone)
{
    struct mad narrow = request(UMAD_CLASS_PERF_MGMT, 0, IB_GSI_PORT_COUNTERS, 0);
    struct mad wide = request(UMAD_CLASS_PERF_MGMT, 0, IB_GSI_PORT_COUNTERS_EXT, 0);
    const uint8_t *data = row.heard.smp.data;

    open_row();
    node(0)->ports[1].counters = (struct link_counters){
        .xmit_words = UINT64_C(0x100000005), .rcv_words = 9, .excessive_overruns = 16};
    CHECK_EQUAL(ask(narrow), 0);
    CHECK_EQUAL(load_be32(data + 24), UINT32_MAX);
    CHECK_EQUAL(data[19], 0x0f);
    CHECK_EQUAL(set(narrow, (uint8_t[UMAD_LEN_SMP_DATA]){0, 1, 0x10, 0}), 0);
    node(0)->ports[1].counters.xmit_words += 2;
    CHECK_EQUAL(ask(narrow), 0);
    CHECK(load_be32(data + 24) == 2 && load_be32(data + 28) == 9);
    CHECK_EQUAL(ask(wide), 0);
    CHECK_EQUAL(load_be64(data + 8), UINT64_C(0x100000007));
    subnet_free(row.subnet);
}

static struct switch_params *params_of(uint32_t index)
{
    struct switch_params *params = compile_switch();

    REQUIRE(node_write_params(node(index), params, &error));
    return params;
}

/* Its ports, a digit each, in the order in which the pipeline has them. */
static unsigned ports_of_lid(uint16_t lid)
{
    struct switch_params *params = params_of(1);
    unsigned digits = 0;

    for (const struct lid_params *run = params->lids; run < params->lids + params->lid_count;
         run++) {
        const struct port_set_params *ports = &params->port_sets[run->port_set];

        for (unsigned at = 0;
             lid >= run->first_lid && lid <= run->last_lid && at < ports->member_count; at++)
            digits = 10 * digits + params->set_members[ports->first_member + at] + 1;
    }
    switch_params_free(params);
    return digits;
}

TEST(groups_widen_the_linear_table_until_it_is_written_again)
{
    struct port_group group = {BALANCE_ADAPTIVE, ELIGIBLE_MARKED, .ports = {0x16}};

    open_routed_row();
    CHECK_EQUAL(set(directed(1, ATTR_PORT_GROUP, 7), &group), 0);
    CHECK_EQUAL(set(directed(1, ATTR_GROUP_TABLE, 0), (uint8_t[64]){[2 * 4 + 1] = 7}), 0);
    CHECK_EQUAL(set(directed(1, UMAD_SM_ATTR_MCAST_FT, 0), (uint8_t[64]){[3] = 0x0a}), 0);
    CHECK(ports_of_lid(1) == 1 && ports_of_lid(2) == 0 && ports_of_lid(3) == 2);
    CHECK_EQUAL(ports_of_lid(4), 214);
    CHECK_EQUAL(ports_of_lid(FIRST_MULTICAST_LID + 1), 13);
    set_routes(1, (uint8_t[]){1, 0, 2, 2});
    CHECK_EQUAL(ports_of_lid(4), 2);
    subnet_free(row.subnet);
}

TEST(a_port_keeps_the_files_settings_until_they_are_changed)
{
    open_routed_row();
    CHECK_EQUAL(change_port(1, 2, IB_PORT_OPER_VLS_F, 2), 0);
    CHECK_EQUAL(change_port(1, 2, IB_PORT_OPER_VLS_F, 5), BAD_VALUE);
    CHECK_EQUAL(change_port(1, 2, IB_PORT_NEIGHBOR_MTU_F, 3), 0);
    CHECK_EQUAL(change_port(1, 3, IB_PORT_HOQ_LIFE_F, 4), 0);
    CHECK_EQUAL(set(directed(1, UMAD_SM_ATTR_SLVL_TABLE, 1 << 8 | 2), (uint8_t[64]){0x1f}), 0);

    struct switch_params *params = params_of(1);

    CHECK(params->ports[1].link.lane_count == 2 && params->ports[1].mtu_bytes == 1024);
    CHECK_EQUAL(params->ports[1].link.head_lifetime_ps, 5 * PS_PER_MS);
    CHECK_EQUAL(params->ports[2].link.head_lifetime_ps, 65536 * PS_PER_NS);
    REQUIRE(params->lane_map_count == PORT_COUNT);
    CHECK(params->lane_maps[0].in_port == 0 && params->lane_maps[0].out_port == 1);
    CHECK(memcmp(params->lane_maps[0].lane_of_level, (uint8_t[]){1, 15, 0}, 3) == 0);
    CHECK(memcmp(params->lane_maps[1].lane_of_level, (uint8_t[]){0, 1, 2}, 3) == 0);
    switch_params_free(params);
    subnet_free(row.subnet);
}

TEST(rates_are_given_as_the_nearest_speed_and_width)
{
    static const struct {
        uint64_t mbps;
        struct link_rate rate;
    } cases[] = {
        {1, {WIRE_SDR, 1}},      {8000, {WIRE_SDR, 4}},   {16000, {WIRE_DDR, 4}},
        {32000, {WIRE_QDR, 4}},  {40000, {WIRE_QDR, 4}},  {54545, {WIRE_FDR, 4}},
        {25000, {WIRE_EDR, 1}},  {100000, {WIRE_EDR, 4}}, {300000, {WIRE_EDR, 12}},
        {380000, {WIRE_NDR, 4}}, {800000, {WIRE_XDR, 4}}, {12800000, {WIRE_XDR, 12}},
    };

    for (size_t index = 0; index < sizeof(cases) / sizeof(*cases); index++) {
        struct link_rate rate = link_rate_nearest(cases[index].mbps * 1000000);

        CHECK_EQUAL(rate.speed, cases[index].rate.speed);
        CHECK_EQUAL(rate.width, cases[index].rate.width);
    }
}

static struct mad random_mad(struct random *random)
{
    static const uint16_t attributes[] = {0x01, 0x10, 0x11, 0x12, 0x14, 0x15,   0x15,  0x16,
                                          0x17, 0x18, 0x19, 0x1b, 0x1d, 0xffe0, 0xffe1};
    static const uint8_t bytes[] = {0, 0, 0, 0, 1, 2, 3, 4, 0x10, 0x80, 0xff};
    struct mad mad = directed((uint8_t)random_below(random, NODE_COUNT),
                              attributes[random_below(random, sizeof(attributes) / 2)],
                              random_below(random, 6) | random_below(random, 4) << 16);

    mad.header.method = UMAD_METHOD_SET;
    if (!random_below(random, 4)) {
        mad.header.mgmt_class = random_below(random, 2) ? UMAD_CLASS_PERF_MGMT : 1;
        mad.dlid = (uint16_t)random_below(random, 6);
    }
    for (unsigned at = 8; at < UMAD_LEN_SMP_DATA; at++) /* an M_Key would shut us out */
        mad.smp.data[at] = bytes[random_below(random, sizeof(bytes))];
    for (unsigned count = random_below(random, 8); count; count--)
        mad.bytes[random_below(random, 64)] = (uint8_t)random_next(random) & 0x87;
    return mad;
}

TEST(whatever_is_written_gives_params_that_a_pipeline_takes)
{
    unsigned accepted = 0;

    for (uint64_t seed = 0; seed < 100; seed++) {
        struct random random = random_make(seed, 0);

        open_routed_row();
        for (unsigned sent = 0; sent < 500; sent++)
            accepted += ask(random_mad(&random)) == 0;
        for (uint32_t index = 1; index <= 2; index++) {
            struct plan *plan = plan_build(params_of(index), &error);

            CHECK_TEXT(plan ? "" : error.message, "");
            plan_free(plan);
        }
        subnet_free(row.subnet);
    }
    CHECK(accepted > 1000);
}
