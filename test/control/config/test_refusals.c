#include "test/control/config/fixture.h"

#define LOSSLESS "[switch]\nqos = roce-lossless\n[port swp1-4]\n"

TEST(a_refusal_names_place_value_and_what_is_allowed)
{
    CHECK_TEXT(refusal("[port a]\nspeed = fast\n"),
               "t.ini:2: speed = fast: it is not a number; expected a rate from 1K to 12.8T");
    CHECK_TEXT(refusal("[port a]\nmtu = 67\n"),
               "t.ini:2: mtu = 67: it is too small; expected a number of bytes from 68 to 16000");
    CHECK_TEXT(refusal("[switch]\nqos = lossles\n"),
               "t.ini:2: qos = lossles: there is no such choice (did you mean roce-lossless?); "
               "expected none, roce-lossless or roce-lossy");
    CHECK_CONTAINS(refusal("[priority 3]\ndscp = 60-64\n"), "60-64 is not within 0 to 63");
    CHECK_CONTAINS(refusal("[queue 8]\n"), "t.ini:1: [queue 8]: 8 is not within 0 to 7");
    CHECK_CONTAINS(refusal("[pool egress]\nsize = 101%\n"), "too large");
    CHECK_CONTAINS(refusal("[switch]\nadaptive_thresholds = 2KB, 1KB, 3KB\n"), "1KB is less than");
    CHECK_CONTAINS(refusal("[switch]\nadaptive_thresholds = 2KB\n"), "three rising sizes");
    CHECK_CONTAINS(refusal("[switch]\nmac = 02:00:00:00:00\n"), "six pairs");
    CHECK_CONTAINS(refusal("; nothing\n"), "t.ini: the switch has no ports");
}

TEST(the_nearest_word_is_suggested)
{
    CHECK_CONTAINS(refusal("[port a]\nsped = 1G\n"),
                   "t.ini:2: [port] has no key sped (did you mean speed?)");
    CHECK_CONTAINS(refusal("[queue 1]\necn min = 1KB\n"), "did you mean ecn_min?");
    CHECK_CONTAINS(refusal("[port a]\nvlan = 5\n"), "did you mean");
    CHECK_CONTAINS(refusal("[port a]\npfc = on\n"), "it belongs in [priority]");
    CHECK_CONTAINS(refusal("[neighbour 10.0.0.1]\n"), "did you mean neighbor?");
    CHECK_CONTAINS(refusal("[port a]\ndevice = pakcet:eth0\n"), "did you mean packet:?");
    CHECK_CONTAINS(refusal("[port a]\n[queue 1]\npool = egres\n"),
                   "t.ini:3: there is no pool egres (did you mean egress?)");
    CHECK(!strstr(refusal("[port a]\ncolour = red\n"), "did you mean"));
}

TEST(a_section_about_nothing_is_not_ignored)
{
    CHECK_CONTAINS(refusal("[port swp1-2]\n[queue swp2-3 0]\n"), "t.ini:2: there is no port swp3");
    CHECK_CONTAINS(refusal("[port a]\n[priority-group b 0]\n"), "t.ini:2: there is no port b");
    CHECK_CONTAINS(refusal("[port a]\n[port-pool a main]\n"), "t.ini:2: there is no pool main");
    CHECK_CONTAINS(refusal("[port a]\n[pool main]\n"), "t.ini:2: [pool main] needs side");
}

TEST(keys_that_contradict_each_other_are_both_named)
{
    CHECK_TEXT(refusal("[port a]\n[queue 1]\necn_max = 1KB\n[queue a 1]\necn_min = 2KB\n"),
               "t.ini:5: ecn_min = 2KB (t.ini:5) is over ecn_max = 1KB (t.ini:3) in queue 1 of a");
    CHECK_CONTAINS(refusal("[port a]\n[queue 1]\nwred_max = 1KB\n"),
                   "t.ini:3: wred_min = 150KB (the default) is over");
    CHECK_CONTAINS(
        refusal("[port a]\n[priority 5]\ndscp = 26\n[priority 3]\ndscp = 24-31\n"),
        "t.ini:5: DSCP 26 is listed by both priority 3 (t.ini:5) and priority 5 (t.ini:3)");
    CHECK_CONTAINS(refusal("[port a]\n[priority 1-2]\npcp = 0\n"), "PCP 0 is listed by both");
    CHECK_TEXT(refusal("[port a]\n[queue 1]\npool = ingress\n"),
               "t.ini:3: queue 1 needs an egress pool, but pool ingress has side = ingress");
    CHECK_CONTAINS(refusal("[port a]\n[pool ingress]\nside = egress\n"),
                   "t.ini:3: priority-group 0 needs an ingress pool");
    CHECK_CONTAINS(refusal("[switch]\nmac_entries = 1\n[port a]\n[fdb 02:00:00:00:00:05]\n"
                           "[fdb 02:00:00:00:00:06]\n"),
                   "t.ini:2: mac_entries = 1 is too few");
}

TEST(a_sum_that_cannot_work_points_at_the_line_to_change)
{
    CHECK_CONTAINS(refusal("[switch]\nbuffer = 100KB\n" LOSSLESS "cable = 3m\n"),
                   "t.ini:2: the buffer of 100000 B is too small: headroom");
    CHECK_CONTAINS(refusal(LOSSLESS "cable = 500km\n"), "t.ini:4: the buffer of");
    CHECK_CONTAINS(
        refusal(LOSSLESS "[priority-group 3]\nheadroom = 48MB\n[port swp1]\ncable = 3m\n"),
        "t.ini:5: the buffer of 158229504 B is too small: headroom 192000000 B");
    CHECK_CONTAINS(
        refusal("[switch]\nbuffer = 1MB\n[port a]\n[queue 0-7]\nreserve = 192KB\n"),
        "t.ini:5: the buffer of 1000000 B is too small: headroom 0 B + reserves 1536000");
    CHECK_CONTAINS(refusal(LOSSLESS "[pool ingress]\nsize = 60%\n"),
                   "t.ini:5: the ingress pools are too large");
    CHECK_CONTAINS(refusal(LOSSLESS "[pool ingress]\nsize = unlimited\n"), "t.ini:5: pools");
    CHECK_CONTAINS(refusal(LOSSLESS "[priority-group swp2 3]\nxon_threshold = 1MB\n"),
                   "t.ini:5: priority group 3 of swp2 would resume before it pauses");
}

TEST(a_lossless_priority_with_no_headroom_is_refused_with_its_port)
{
    CHECK_CONTAINS(
        refusal(LOSSLESS "[priority-group swp2 3]\nheadroom = 0\n"),
        "t.ini:5: priority 3 of swp2 is lossless, but its priority group 3 has no headroom");
    CHECK_CONTAINS(refusal("[port a]\nflow_control = pause\n[priority-group 0]\nheadroom = 0\n"),
                   "t.ini:4: priority 0 of a is lossless");
}

TEST(a_full_switch_is_accepted_if_its_headroom_fits_in_bytes)
{
    static const char *const designs[] = {
        "[port swp1-128]\nspeed = 400G\ncable = 300m\n",
        "[port swp1-64]\nspeed = 800G\ncable = 300m\n",
        "[port swp1-512]\nspeed = 100G\n",
        "[port swp1-128]\nspeed = 400G\n[priority 4]\ngroup = 4\nqueue = 4\npfc = on\n",
        "[port swp1-128]\n[queue 0-7]\nreserve = 64KB\n",
    };

    for (size_t index = 0; index < sizeof(designs) / sizeof(designs[0]); index++) {
        loaded(designs[index]);
        set("switch qos=roce-lossless");
        CHECK_EQUAL(recompiled()->global.descriptors, 220000);
    }
}

TEST(at_most_eight_pools_are_in_use)
{
    char setting[80];

    loaded("[port a]\n[pool egress]\nsize = 10%\n");
    for (unsigned queue = 0; queue < 7; queue++) {
        CHECK_EQUAL(recompiled()->global.pool_count, 2 + queue);
        snprintf(setting, sizeof(setting), "pool p%u side=egress size=10%%", queue);
        set(setting);
        snprintf(setting, sizeof(setting), "queue %u pool=p%u", queue, queue);
        set(setting);
    }
    CHECK_CONTAINS(refusal(written()), "pool p6 is one too many");
}
