#include <stdlib.h>
#include <time.h>

#include "control/events/event.h"
#include "control/view/drops.h"
#include "test/control/view/fixture.h"

/* VLAN 5, fd00::1 port 1000 to fd00::2 port 4791, with 100 bytes of UDP that are not kept. */
static const struct wjh_event udp = {
    .unix_time_ns = UINT64_C(3723456789012),
    .cause = DROP_TAIL_DROP,
    .in_port = "swp1",
    .out_port = "gone",
    .priority = 3,
    .frame_bytes = 166,
    .stored_bytes = 66,
    .bytes = "\x02\0\0\0\0\x01\x02\0\0\0\0\xaa\x81\0\x60\x05\x86\xdd"
             "\x60\0\0\0\0\x6c\x11\x40"
             "\xfd\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x01\xfd\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x02"
             "\x03\xe8\x12\xb7\0\x6c\0\0",
};

static const struct wjh_event runt = {
    .cause = DROP_RUNT_FRAME,
    .frame_bytes = 2,
    .stored_bytes = 2,
    .bytes = {0xab, 0x0c},
};

static void start_with(const struct wjh_event *samples, size_t count)
{
    struct fixture *fixture = fixture_start();

    fixture->snapshot.drops[DROP_TAIL_DROP] = 12;
    fixture->source.drops = samples;
    fixture->source.drop_count = count;
}

TEST(a_drop_record_has_as_many_addresses_as_its_frame)
{
    struct wjh_event samples[] = {udp, runt};

    start_with(samples, 2);

    json_t *shown = fixture_json("drops");

    CHECK_TEXT(compact(at(shown, "drops")), "{'tail_drop':12}");
    CHECK_CONTAINS(
        compact(at(shown, "recent.0")),
        "{'unix_time_ns':3723456789012,'reason':'tail_drop','in_port':'swp1',"
        "'out_port':'gone','priority':3,'frame_bytes':166,"
        "'source_mac':'02:00:00:00:00:aa','destination_mac':'02:00:00:00:00:01','vlan':5,"
        "'ethertype':34525,'source_ip':'fd00::1','destination_ip':'fd00::2',"
        "'ip_protocol':17,'source_port':1000,'destination_port':4791,'frame_hex':'0200");
    CHECK_CONTAINS(compact(at(shown, "recent.1")),
                   "{'unix_time_ns':0,'reason':'runt_frame','in_port':null,'out_port':null,"
                   "'priority':0,'frame_bytes':2,'frame_hex':'ab0c','kind':'drop','wjh_id':null,");
    json_decref(shown);
}

TEST(drops_are_explained_in_the_text)
{
    struct wjh_event samples[] = {udp, udp, runt};

    samples[1].frame_bytes = samples[1].stored_bytes = 14;
    REQUIRE(setenv("TZ", "UTC0", true) == 0);
    tzset();
    start_with(samples, 3);
    CHECK_TEXT(
        fixture_show("drops", VIEW_TEXT),
        "REASON     PACKETS  GROUP   SEVERITY  DESCRIPTION\n"
        "tail_drop       12  buffer  warning   The shared buffer refused a lossy packet\n"
        "\n"
        "REASON     WHAT TO DO\n"
        "tail_drop  See which quota refused it: raise that, turn on ECN or PFC for the class, or "
        "spread the load\n"
        "\n"
        "Latest drops\n"
        "TIME          IN    OUT   REASON      VLAN  SOURCE             DESTINATION        BYTES\n"
        "01:02:03.456  swp1  gone  tail_drop      5  [fd00::1]:1000     [fd00::2]:4791       166\n"
        "01:02:03.456  swp1  gone  tail_drop      -  02:00:00:00:00:aa  02:00:00:00:00:01     14\n"
        "00:00:00.000  -     -     runt_frame     -  -                  -                      "
        "2\n");
}

TEST(every_reason_is_found_by_its_name_and_fits_a_cell)
{
    struct fixture *fixture = fixture_start();

    for (enum drop_reason reason = DROP_NONE + 1; reason < DROP_REASON_COUNT; reason++) {
        fixture->snapshot.drops[reason] = 1;
        CHECK_EQUAL(drop_reason_named(drop_reason_info(reason)->name), reason);
        CHECK_CONTAINS(fixture_show("drops", VIEW_TEXT), drop_reason_info(reason)->description);
    }
    CHECK_EQUAL(drop_reason_named("tail"), DROP_NONE);
}

TEST(a_capture_takes_the_frames_bytes_and_refuses_a_record_that_is_not_sound)
{
    static const char *const bad_hex[] = {"abc", "zz"};
    static char capture[4096];
    struct error error;

    start_with(&udp, 1);

    json_t *shown = fixture_json("drops");
    json_t *recent = json_object_get(shown, "recent");
    FILE *out = fmemopen(capture, sizeof(capture), "w");

    REQUIRE(out);
    CHECK(drops_write_capture(shown, out, &error) && fflush(out) == 0);
    CHECK(memmem(capture, sizeof(capture), udp.bytes, udp.stored_bytes));
    for (unsigned index = 0; index < 3; index++) {
        json_object_set_new(json_array_get(recent, 0), "frame_hex",
                            index < 2 ? json_string(bad_hex[index])
                                      : json_sprintf("%0*d", 2 * EVENT_FRAME_BYTES + 2, 0));
        CHECK(!drops_write_capture(shown, out, &error));
        CHECK_CONTAINS(error.message, "cannot read");
    }
    CHECK(fclose(out) == 0);
    json_decref(shown);
}

TEST(a_programs_own_reasons_go_by_their_names)
{
    struct own_drop_snapshot own[] = {{"label_unknown", 4}, {"never_used", 0}};
    struct wjh_event sample = udp;
    struct fixture *fixture = fixture_start();
    static char capture[4096];
    struct error error;

    sample.cause = DROP_P4_DROP;
    memcpy(sample.own_name, own[0].name, sizeof(sample.own_name));
    fixture->snapshot.own_drops = own;
    fixture->snapshot.own_drop_count = 2;
    fixture->source.drops = &sample;
    fixture->source.drop_count = 1;

    json_t *shown = fixture_json("drops");
    FILE *out = fmemopen(capture, sizeof(capture), "w");

    CHECK_TEXT(compact(at(shown, "drops")), "{'label_unknown':4}");
    CHECK_CONTAINS(compact(at(shown, "reasons")),
                   "'label_unknown','packets':4,'kind':'drop','wjh_id':null,'group':'p4'");
    CHECK_TEXT(compact(at(shown, "recent.0.reason")), "'label_unknown'");
    REQUIRE(out);
    CHECK(drops_write_capture(shown, out, &error));
    CHECK(fclose(out) == 0 && memmem(capture, sizeof(capture), "label_unknown to gone", 21));
    json_decref(shown);
}
