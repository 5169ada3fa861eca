#include <stdlib.h>

#include "control/config/diff.h"
#include "control/config/store.h"
#include "pipeline/base/random.h"
#include "test/control/config/fixture.h"

#define PORTS "[port swp1-2]\n"

static bool note(void *out, const struct difference *difference, struct error *error)
{
    (void)error;
    fprintf(out, "[%s]", difference->section);
    if (difference->has_section[0] != difference->has_section[1])
        fputs(difference->has_section[0] ? " gone" : " new", out);
    if (difference->key)
        fprintf(out, " %s: %s > %s", difference->key,
                difference->values[0] ? difference->values[0] : "-",
                difference->values[1] ? difference->values[1] : "-");
    fputs("\n", out);
    return true;
}

static const char *differences(const char *first, const char *second)
{
    static char text[8192];
    struct error error;
    struct config *a = config_parse(first, strlen(first), "a", "/etc/lab", &error);
    struct config *b = config_parse(second, strlen(second), "b", "/etc/lab", &error);
    FILE *out = fmemopen(text, sizeof(text), "w");

    REQUIRE(out);
    text[0] = '\0';
    if (!a || !b || !config_diff(a, b, &(struct difference_sink){note, out}, &error))
        fputs(error.message, out);
    REQUIRE(fclose(out) == 0);
    config_free(a);
    config_free(b);
    return text;
}

TEST(spelling_makes_no_difference)
{
    static const char *const pairs[][2] = {
        {PORTS, "; ports\n[port swp1]\n[port swp2]\nspeed = 100000M\nmtu = 9KiB\nlanes = 1\n"},
        {PORTS, PORTS "[switch]\nlatency = 0.6us\nqos = NONE\n[queue 3]\nalpha = 1.0\n"},
        {PORTS, PORTS "[priority 3]\ndscp = 24, 25-31\nqueue = 3\n[pool egress]\nsize = Rest\n"},
        {PORTS "[queue 3]\nweight = 7\n", PORTS "[queue swp1-2 3]\nweight = 7\n"},
        {PORTS "[queue 3]\necn = yes\n", PORTS "[queue 3]\necn_min = 150000B\n"},
        {PORTS "[queue 3]\nalpha = 0\n", PORTS "[queue 3]\nlimit = 0\n"},
        {PORTS "[switch]\nmac_ageing = never\n", PORTS "[switch]\nmac_ageing = 0\n"},
        {"[port a]\ndevice = pci:3B:0.0\n", "[port a]\ndevice = pci:0000:3b:00.0\n"},
        {"[port a]\ndevice = xdp:e\nlinux_tcp_ports = 22, 80-81\nlinux_addresses = 1.0.0.1, "
         "fd00::1\n",
         "[port a]\ndevice = xdp:e\nlinux_tcp_ports = 81,80,22\nlinux_addresses = fd00::1, "
         "1.0.0.1/32\n"},
        {"[port a]\ndevice = memif:./s\n", "[port a]\ndevice = memif:/etc/lab/s\n"},
        {TWO_ROUTED_PORTS "[route ::/0]\nvia = fd00:1::2\n[route 9.0.0.0/8]\n"
                          "via = 10.0.1.2, 10.0.2.2\nweights = 1, 3\n",
         TWO_ROUTED_PORTS "[route 9.0.0.0/8]\nvia = 10.0.2.2,10.0.1.2\nweights = 3,1\n"
                          "[route 0::/0]\nvia = FD00:1:0::2\nweights = 1\nbalance = hash\n"},
    };

    for (size_t index = 0; index < sizeof(pairs) / sizeof(*pairs); index++) {
        CHECK_TEXT(differences(pairs[index][0], pairs[index][1]), "");
        CHECK_TEXT(differences(pairs[index][1], pairs[index][0]), "");
    }
}

TEST(a_difference_has_the_values_in_effect)
{
    CHECK_TEXT(differences(PORTS, PORTS "[port swp2]\nspeed = 25000M\ntagged_vlans = 9,4,3\n"),
               "[port swp2] speed: 100G > 25G\n[port swp2] tagged_vlans: none > 3-4, 9\n");
    CHECK_TEXT(differences(PORTS "[queue 3]\nalpha = 0.25\n", PORTS "[queue 3]\nlimit = 1MB\n"),
               "[queue 3] alpha: 1/4 > -\n[queue 3] limit: - > 1MB\n");
    CHECK_TEXT(differences(PORTS, PORTS "[queue swp1 3]\necn_min = 150KB\n"),
               "[queue swp1 3] ecn: off > on\n");
    CHECK_TEXT(differences(PORTS "[switch]\nslowdown = 10\n", PORTS "[switch]\nlatency = 1us\n"),
               "[switch] latency: 600ns > 1us\n[switch] slowdown: 10 > 1\n");
}

TEST(what_follows_from_a_difference_is_left_out)
{
    CHECK_TEXT(differences(PORTS, PORTS "[switch]\nqos = roce-lossless\nname = b\n"),
               "[switch] name: sluice > b\n[switch] qos: none > roce-lossless\n");
}

TEST(sections_come_and_go_and_ports_have_an_order)
{
    CHECK_TEXT(differences(TWO_ROUTED_PORTS "[route 9.0.0.0/8]\nvia = blackhole\n",
                           TWO_ROUTED_PORTS "[port swp3]\n[queue swp3 1]\nweight = 2\n"),
               "[port swp3] new\n[queue swp3 1] new weight: - > 2\n"
               "[route 9.0.0.0/8] gone via: blackhole > -\n");
    CHECK_TEXT(differences(PORTS, "[port swp2]\n[port swp1]\n"),
               "[port] order: swp1, swp2 > swp2, swp1\n");
}

TEST(a_side_that_does_not_compile_is_refused_with_its_line)
{
    CHECK_CONTAINS(differences(PORTS, PORTS "[queue swp7 3]\nweight = 2\n"), "b:2: ");
}

static void draw_config(struct random *random, char *text)
{
    static const char *const lines[] = {
        "[switch]\nqos = roce-lossless\n",
        "[switch]\nqos = none\n",
        "[queue 3]\nweight = 9\n",
        "[queue 3]\nstrict = on\n",
        "[queue swp1 3]\nstrict = off\n",
        "[queue swp2 3]\nstrict = off\n",
        "[queue swp1-2 3]\nweight = 9\n",
        "[queue 3]\necn = off\n",
        "[queue swp1 3]\necn_max = 1500KB\n",
        "[queue 3]\necn = on\n",
        "[priority 3]\ndscp = 26\n",
        "[priority 2]\ndscp = 27\n",
        "[port-pool egress]\nalpha = 2\n",
        "[port-pool swp1-2 egress]\nalpha = 2\n",
    };

    text = stpcpy(text, PORTS);
    for (uint64_t count = random_next(random) % 4; count; count--)
        text = stpcpy(text, lines[random_next(random) % (sizeof(lines) / sizeof(*lines))]);
}

TEST(there_is_a_difference_exactly_when_the_compiled_switches_differ)
{
    struct random random = random_make(1, 0);
    unsigned same_count = 0;

    for (unsigned round = 0; round < 600; round++) {
        char first[512];
        char second[512];

        draw_config(&random, first);
        draw_config(&random, second);

        bool is_same = means(first, second);

        same_count += is_same && strcmp(first, second) != 0;
        if (is_same != !differences(first, second)[0])
            CHECK_TEXT(first, second);
    }
    CHECK(same_count > 20);
}

/* Such a key would be compared by its spelling. */
TEST(every_key_can_be_written)
{
    union any_draft *draft = calloc(1, sizeof(*draft));
    FILE *out = fopen("/dev/null", "we");

    REQUIRE(draft && out);
    for (const struct section_schema *form = schema; form < schema + SWITCH_SECTION_COUNT; form++) {
        for (const struct key *key = form->keys; key < form->keys + form->key_count; key++) {
            memset(draft, 0, sizeof(*draft));
            ((char *)draft)[key->offset] = 1; /* so that it is not `none` */
            if (key->type != &type_choice && key->size && !key_write(key, draft, out))
                CHECK_TEXT(key->name, "a key whose type is in values_write.c");
        }
    }
    CHECK_EQUAL(fclose(out), 0);
    free(draft);
}

TEST(infiniband_is_compared_by_meaning)
{
    CHECK_TEXT(differences(INFINIBAND_PORTS "pkeys = 0x8001, 0x2\nbit_error_rate = 0.0000025\n"
                                            "[lid 16]\nvia = ib1,ib2\n[sl2vl ib1 ib2]\nmap = 0:1\n",
                           INFINIBAND_PORTS
                           "speed = 400G\nmtu = 4KiB\nsl2vl = 9:1\nvl_buffer = 32800B\n"
                           "hoq_lifetime = 1073741824ns\npkeys = 2:limited, 1:full\n"
                           "bit_error_rate = 25e-7\n[lid 0x10]\nvia = ib1-2\n"
                           "[vl ib1 0]\nbuffer = 32KiB\n[sl2vl ib1 ib2]\nmap = 0-1:1\n"),
               "");
    CHECK_TEXT(differences(INFINIBAND "[port a]\nspeed = HDR\n[lid 1]\nvia = a\n", INFINIBAND
                           "[port a]\nbit_error_rate = 25e-7\nvlarb_low = 0-1:4\nvls = 2\n"
                           "state = down\n[vl a 1]\nreceiver_rate = 1G\n"
                           "[sl2vl a a]\nmap = 0:1\n"),
               "[port a] speed: 200G > 400G\n[port a] state: active > down\n[port a] vls: 8 > 2\n"
               "[port a] vlarb_low: none > 0:4, 1:4\n[port a] bit_error_rate: 0 > 2.5e-6\n"
               "[vl a 1] receiver_rate: unlimited > 1G\n[sl2vl a a] new map: - > 0:1\n"
               "[lid 1] gone via: a > -\n");
}

TEST(a_key_of_the_other_mode_has_no_value)
{
    CHECK_TEXT(
        differences("[port a]\ntrust = pcp\n[queue a 1]\nweight = 3\n",
                    INFINIBAND "[port a]\nvls = 2\n[vl 1]\nbuffer = 64KiB\n"),
        "[switch] mode: ethernet > infiniband\n[port a] trust: pcp > -\n"
        "[port a] vls: - > 2\n[queue a 1] gone weight: 3 > -\n[vl 1] new buffer: - > 64KiB\n");
}

TEST(a_program_is_compared_without_its_files)
{
    CHECK_TEXT(differences(PORTS "[p4]\nprogram = a.p4\n[p4 entry t 1]\naction = send  port 1\n"
                                 "[p4 entry t 2]\naction = drop\n[p4 entry s group 1 member 2]\n",
                           PORTS "[p4]\nprogram = ./b.p4\n[p4 entry t 1]\naction = send port 1\n"
                                 "[p4 entry t 2]\ndeleted = on\n"),
               "[p4] program: /etc/lab/a.p4 > /etc/lab/b.p4\n[p4 entry t 2] action: drop > -\n"
               "[p4 entry t 2] deleted: - > on\n[p4 entry s group 1 member 2] gone\n");
}

TEST(a_watchdog_differs_by_being_there)
{
    CHECK_TEXT(differences(PORTS, PORTS "[watchdog]\n"), "[watchdog] enabled: off > on\n");
    CHECK_TEXT(differences(PORTS "[watchdog]\n", PORTS "[watchdog swp1-2]\ndetect = 0.2s\n"), "");
    CHECK_TEXT(differences(PORTS "[watchdog]\n", PORTS "[watchdog swp1]\n"),
               "[watchdog] enabled: on > off\n");
    CHECK_TEXT(
        differences(PORTS "[watchdog]\n", PORTS "[watchdog]\n[watchdog swp2]\naction=alert\n"),
        "[watchdog swp2] action: drop > alert\n");
}

TEST(rules_differ_by_meaning)
{
    CHECK_TEXT(differences(PORTS "[acl a 10]\nprotocol = UDP, 6\nttl = 1-2, 3\naction = deny\n"
                                 "source = 10.0.0.2/32, 10.0.0.1\n",
                           PORTS "[acl a 0xa]\nprotocol = tcp, udp\nttl = 1-3\naction = drop\n"
                                 "source = 10.0.0.1, 10.0.0.2\ndscp = any\n"),
               "");
    CHECK_TEXT(differences(PORTS "[acl a 1]\nopcode = cnp\naction = drop\n", PORTS
                           "[acl a 1]\nopcode = write\naction = drop\n[acl a 2]\nmirror=swp1\n"),
               "[acl a 1] opcode: cnp > write\n[acl a 2] new mirror: - > swp1\n");
}
