#include "test/control/config/fixture.h"

static const char *warnings_of(const char *text)
{
    compiled(text);
    return warnings();
}

#define WARNINGS_OF(lines) warnings_of(INFINIBAND_PORTS lines "\n")

TEST(the_defaults_earn_none_at_any_speed)
{
    CHECK_TEXT(WARNINGS_OF(""), "");
    CHECK_TEXT(WARNINGS_OF("speed = XDR"), "");
    CHECK_TEXT(WARNINGS_OF("speed = XDR\nmtu = 256"), "");
    CHECK_TEXT(WARNINGS_OF("vl_buffer = 1MiB"), "");
}

/*
 * 2 x 100 m x 5 ns + 130 ns + (4122 + 6) B at 400G = 1212.56 ns, for 7 packets of 65 blocks:
 * 7 x 4122 x 8 / 1212.56 = 190G. The link holds 14.7 packets, and 15 take 62400 B.
 */
TEST(a_short_buffer_gets_the_rate_that_it_allows)
{
    CHECK_TEXT(WARNINGS_OF("cable = 100m"),
               "t.ini:4: on ib1 and 3 more, VL 0 can receive about 190G of the link's 400G: its "
               "buffer of 32KiB gives credit for 7 packets of 4122 B, and credit takes 1.21us to "
               "come back over 100m of cable. The full rate needs 62400B\n");
    CHECK_CONTAINS(WARNINGS_OF("cable = 100m\n[switch]\nslowdown = 1000"),
                   "190G of the link's 400G");
    CHECK_CONTAINS(WARNINGS_OF("cable = 100m\nvl_buffer = 62399B"), "t.ini:5: on ib1 and 3 more");
    CHECK_TEXT(WARNINGS_OF("cable = 100m\nvl_buffer = 62400B"), "");
    CHECK_CONTAINS(WARNINGS_OF("[vl ib2 6]\nbuffer = 8KiB"), "t.ini:5: on ib2, VL 6 can receive");
}

/* 2048 blocks are 31 packets, in 10212.56 ns. */
TEST(no_buffer_gets_past_the_cap_on_credit)
{
    CHECK_CONTAINS(WARNINGS_OF("cable = 1km\nvl_buffer = 1MiB"),
                   "about 100G of the link's 400G: its buffer of 1MiB gives credit for 31 packets");
    CHECK_CONTAINS(warnings(), "no lane can grant more than 128KiB");
}

TEST(a_lane_in_use_should_have_a_weight)
{
    CHECK_CONTAINS(
        WARNINGS_OF("vlarb_high = 0:4\nvlarb_low = 1:0, 2:4, 9:4"),
        "t.ini:5: on ib1 and 3 more, neither arbitration table gives weight to VL 1, 3-7,");
    CHECK_TEXT(WARNINGS_OF("vlarb_high = 0:4\nvlarb_low = 1:4\nvls = 2"), "");
    CHECK_TEXT(WARNINGS_OF("vlarb_low = 0:4\nsl2vl = 0-14:0, 15:drop"), "");
    CHECK_CONTAINS(WARNINGS_OF("vlarb_low = 0:4\nsl2vl = 0-15:0\n[sl2vl ib1 ib3]\nmap = 2:5"),
                   "on ib3, neither arbitration table gives weight to VL 5,");
}

TEST(a_service_level_should_have_a_lane)
{
    CHECK_CONTAINS(WARNINGS_OF("sl2vl = 1:8, 3-4:9, 5:15"), "packets of SL 1, 3-4 are dropped");
    CHECK_CONTAINS(WARNINGS_OF("[sl2vl ib1 ib2]\nmap = 6:8"),
                   "t.ini:5: on ib2, packets of SL 6 are");
}

/* 1 - (1 - 1e-4) ^ 32768 = 0.962 */
TEST(an_error_rate_is_for_each_bit)
{
    CHECK_CONTAINS(WARNINGS_OF("bit_error_rate = 1e-4"), "loses 96% of packets");
    CHECK_TEXT(WARNINGS_OF("bit_error_rate = 1e-5"), "");
}

TEST(infiniband_keys_and_sections_with_no_effect)
{
    CHECK_CONTAINS(WARNINGS_OF("speed = 10G\nwidth = 2x"), "width has no effect");
    CHECK_CONTAINS(WARNINGS_OF("pkey_enforcement = in"), "pkey_enforcement has no effect");
    CHECK_CONTAINS(WARNINGS_OF("high_limit = 4"), "high_limit has no effect");
    CHECK_CONTAINS(WARNINGS_OF("fecn_victim = on"), "fecn_victim has no effect");
    CHECK_CONTAINS(WARNINGS_OF("[switch]\nfecn_marking_rate = 3"),
                   "t.ini:5: fecn_marking_rate has no");
    CHECK_CONTAINS(WARNINGS_OF("[vl 8]\nbuffer = 64KiB"), "t.ini:4: [vl 8] has no effect");
    CHECK_CONTAINS(WARNINGS_OF("[vl ib2 9]\nbuffer = 64KiB"), "[vl ib2 9] has no effect");
    CHECK_CONTAINS(WARNINGS_OF("[lid 0xc000]\nvia = ib1-2\nbalance = hash"),
                   "t.ini:6: balance has no");
    CHECK_CONTAINS(WARNINGS_OF("[lid 1-9]\nvia = ib1\n[switch]\nlid = 5"), "LID 5 has no effect");
    CHECK_TEXT(WARNINGS_OF("speed = HDR\nwidth = 2x\npkey_enforcement = off\nfecn_victim = off\n"
                           "[vl 0-14]\nbuffer = 64KiB"),
               "");
}
