#include "dataplane/drop_log.h"
#include "test/support/unit.h"

static struct drop_log drops;
static struct drop_sample samples[DROP_LOG_ENTRIES];

static void add(uint32_t frame_bytes, uint64_t time_ps, uint16_t in_port, uint16_t out_port)
{
    uint8_t buffer[PACKET_MIN_HEADROOM_BYTES + 4096];
    struct packet packet;

    memset(buffer, (uint8_t)frame_bytes, sizeof(buffer));
    packet_attach(&packet, buffer, (uint16_t)frame_bytes, frame_bytes);
    drop_log_add(&drops, &packet,
                 &(struct drop_record){.time_ps = time_ps,
                                       .reason = DROP_TAIL_DROP,
                                       .in_port = in_port,
                                       .out_port = out_port,
                                       .priority = 3});
}

static void name_ports(const char *first, const char *second)
{
    static struct port_params ports[2];

    snprintf(ports[0].name, NAME_BYTES, "%s", first);
    snprintf(ports[1].name, NAME_BYTES, "%s", second);
    drop_log_name_ports(&drops, &(struct switch_params){.ports = ports, .port_count = 2});
}

TEST(a_storm_leaves_the_latest_drops_oldest_first)
{
    memset(&drops, 0, sizeof(drops));
    for (uint32_t bytes = 1; bytes <= 2500; bytes++)
        add(bytes, bytes * PS_PER_US, 0, 1);
    name_ports("in", "out");
    REQUIRE(drop_log_read(&(const struct drop_log *){&drops}, 1, 3000 * PS_PER_US, 9000000,
                          samples) == DROP_LOG_ENTRIES);
    for (uint32_t index = 0; index < DROP_LOG_ENTRIES; index++) {
        uint32_t bytes = 2500 - DROP_LOG_ENTRIES + 1 + index;

        CHECK_EQUAL(samples[index].frame_bytes, bytes);
        CHECK_EQUAL(samples[index].stored_bytes, DROP_SAMPLE_BYTES);
        CHECK_EQUAL(samples[index].bytes[DROP_SAMPLE_BYTES - 1], bytes % 256);
        CHECK_EQUAL(samples[index].unix_time_ns, 6000000 + bytes * 1000);
        CHECK_TEXT(samples[index].out_port, "out");
    }
}

TEST(a_drop_keeps_the_names_that_its_ports_had)
{
    memset(&drops, 0, sizeof(drops));
    add(60, 0, 1, NO_PORT);
    name_ports("swp1", "removed");
    add(61, 0, NO_PORT, 1);
    name_ports("added", "swp1");
    REQUIRE(drop_log_read(&(const struct drop_log *){&drops}, 1, 0, 0, samples) == 2);
    CHECK_TEXT(samples[0].in_port, "removed");
    CHECK_TEXT(samples[0].out_port, "");
    CHECK_EQUAL(samples[0].stored_bytes, 60);
    CHECK_EQUAL(samples[0].reason, DROP_TAIL_DROP);
    CHECK_EQUAL(samples[0].priority, 3);
    CHECK_TEXT(samples[1].in_port, "");
    CHECK_TEXT(samples[1].out_port, "swp1");
}

TEST(the_logs_of_several_workers_merge_by_time)
{
    static struct drop_log empty, early;

    /* One has every third drop, from before the clock wraps; the other has the rest. */
    memset(&drops, 0, sizeof(drops));
    for (uint32_t number = 3; number <= 1500; number += 3)
        add(number, (number - UINT64_C(1000)) * PS_PER_US, 0, 1);
    name_ports("a", "out");
    early = drops;
    memset(&drops, 0, sizeof(drops));
    for (uint32_t number = 1; number <= 1500; number++)
        if (number % 3)
            add(number, (number - UINT64_C(1000)) * PS_PER_US, 0, 1);
    name_ports("b", "out");

    const struct drop_log *logs[] = {&early, &empty, &drops};

    REQUIRE(drop_log_read(logs, 3, PS_PER_MS, 9000000, samples) == DROP_LOG_ENTRIES);
    for (uint32_t index = 0; index < DROP_LOG_ENTRIES; index++) {
        uint32_t number = 1500 - DROP_LOG_ENTRIES + 1 + index;

        CHECK_EQUAL(samples[index].frame_bytes, number);
        CHECK_TEXT(samples[index].in_port, number % 3 ? "b" : "a");
    }
}
