/* The room that the machine makes for InfiniBand's credit. */
#include "dataplane/pool_size.h"
#include "dataplane/port_fitness.h"
#include "test/support/unit.h"

#define PORTS 5

static struct port_params ports[PORTS];
static char warning[ERROR_MESSAGE_BYTES];

static struct switch_params make_params(uint8_t lane_count, uint32_t buffer_bytes)
{
    for (struct port_params *port = ports; port < ports + PORTS; port++) {
        *port = (struct port_params){.mtu_bytes = 4096, .link.lane_count = lane_count};
        for (unsigned lane = 0; lane < MAX_DATA_LANES; lane++)
            port->link.lanes[lane].buffer_bytes = buffer_bytes;
    }
    return (struct switch_params){
        .global.mode = MODE_INFINIBAND, .ports = ports, .port_count = PORTS};
}

/* Beyond those of a switch without ports. */
static uint64_t mbufs_for(const struct switch_params *params)
{
    struct switch_params empty = {.global.mode = MODE_INFINIBAND};
    uint64_t mbufs, spare_mbufs;
    struct error error;

    REQUIRE(pool_size_for(params, 1, &mbufs, &error));
    REQUIRE(pool_size_for(&empty, 1, &spare_mbufs, &error));
    return mbufs - spare_mbufs;
}

TEST(the_pool_has_an_mbuf_for_each_block_however_many_copies_are_made)
{
    struct switch_params params = make_params(8, 32 << 10);
    struct port_set_params sets[] = {{.member_count = 5}, {.member_count = 3}};
    struct lid_params lids[] = {{1, 9, 0}, {0xc000, 0xc000, 1}, {0xc001, 0xc001, 0}};

    CHECK_EQUAL(mbufs_for(&params), PORTS * 8 * 512);
    params.port_sets = sets;
    params.lids = lids;
    params.lid_count = 3;
    CHECK_EQUAL(mbufs_for(&params), PORTS * 8 * 512);
    ports[0].link.management_packets = 10; /* of three mbufs each */
    CHECK_EQUAL(mbufs_for(&params), PORTS * 8 * 512 + 30);
}

static void keep_warning(void *context, const char *message)
{
    (void)context;
    snprintf(warning, sizeof(warning), "%s", message);
}

static const char *warning_for(const struct port_fitness *port)
{
    warning[0] = '\0';
    port_fitness_warn(port, &(struct warning_sink){keep_warning, NULL});
    return warning;
}

TEST(a_device_with_less_room_than_the_credit_is_warned_of_once)
{
    struct switch_params params = make_params(3, 1 << 20);
    struct device device = {.params = {"eth0", .kind = DEVICE_PACKET}, .room_frames = 3 * 2048};
    struct port_fitness port = {"ib1", &device, .now = port_demand_of(&params.global, ports)};

    CHECK_TEXT(warning_for(&port), "");
    device.room_frames--;
    CHECK_CONTAINS(warning_for(&port), "lets 6144 small packets come at once");
    CHECK_CONTAINS(warning_for(&port), "net.core.rmem_max");
    device =
        (struct device){.params.kind = DEVICE_PCI, .promised_frames = 6144, .room_frames = 4096};
    CHECK_CONTAINS(warning_for(&port), "a NIC with longer rings");
    device.promised_frames = 512;
    CHECK_CONTAINS(warning_for(&port), "add it again");
    port.before = port.now;
    CHECK_TEXT(warning_for(&port), "");
}

TEST(a_ring_holds_the_credit_and_some_updates)
{
    CHECK_EQUAL(device_ring_frames(0), 0);
    CHECK_EQUAL(device_ring_frames(8 * 512), 8192);
    CHECK_EQUAL(device_ring_frames(8 * 1024), 16384);
    CHECK_EQUAL(device_ring_frames(15 * 2048), 32768);
}
