#include <stdlib.h>

#include "pipeline/base/random.h"
#include "test/control/config/fixture.h"

/* Two lines, and four. */
#define BOUND "[port swp1-2]\ningress_acl = a\n"
#define RULE BOUND "[acl a 10]\naction = drop\n"

/* The first rule of what was loaded last, in keys again. */
static const char *described(void)
{
    static char text[4096];
    const struct switch_params *params = recompiled();
    uint32_t count = 0;

    while (params->acl_matches[count].rule == 0)
        count++;

    char *description = acl_rule_describe(params->acl_matches, count);

    REQUIRE(description);
    snprintf(text, sizeof(text), "%s", description);
    free(description);
    return text;
}

static void load_rule(const char *keys)
{
    char setting[4200];

    snprintf(setting, sizeof(setting), "acl a 10 action=drop %s", keys);
    loaded(BOUND);
    set(setting);
}

TEST(rules_rise_by_number_and_end_with_the_default)
{
    const struct switch_params *params =
        compiled(BOUND "egress_acl = B\n[acl a 100]\nset_priority = 5\n[acl B]\ndefault = drop\n"
                       "[acl a 9]\nttl = 1\naction = drop\nmirror = swp2\n");
    const struct acl_rule_params *rules = params->acl_rules;

    REQUIRE(params->acl_count == 2 && params->acl_rule_count == 4);
    CHECK(params->ports[1].acls.ingress == 2 && params->ports[1].acls.egress == 1);
    CHECK(rules[0].number == ACL_DEFAULT_RULE && rules[0].drops);
    CHECK(rules[1].number == 9 && rules[1].drops && rules[1].mirror_port == 1);
    CHECK(rules[2].number == 100 && !rules[2].drops && rules[2].priority == 5);
    CHECK(rules[3].number == ACL_DEFAULT_RULE && !rules[3].drops);
    CHECK_TEXT(warnings(), "");
}

TEST(a_range_takes_exactly_its_numbers)
{
    char keys[64];

    for (uint64_t round = 0; round < 200; round++) {
        unsigned first = hash_mix(round, 1) % 4096;
        unsigned last = first + hash_mix(round, 2) % (4096 - first);

        snprintf(keys, sizeof(keys), "vlan=%u-%u pcp=5", first, last);
        load_rule(keys);

        const struct switch_params *params = recompiled();
        unsigned wrong = 0;

        for (unsigned vlan = 0; vlan < 4096; vlan++) {
            unsigned fitting = 0;

            for (const struct acl_match_params *match = params->acl_matches; !match->rule; match++)
                fitting +=
                    ((5 << 13 | vlan) & load_be16(match->mask.tci)) == load_be16(match->value.tci);
            wrong += fitting != (vlan >= first && vlan <= last);
        }
        CHECK_EQUAL(wrong, 0);
    }
}

TEST(a_rule_is_described_by_keys_that_mean_the_same)
{
    static const char *const cases[][2] = {
        {"", ""},
        {"protocol=17, TCP destination_port=ssh,8000-8080",
         "protocol=tcp,udp destination_port=22,8000-8080"},
        {"source=fd00::/8,10.0.0.1/32 dscp=af31,ef", "source=10.0.0.1,fd00::/8 dscp=26,46"},
        {"source=0.0.0.0/0", "ethertype=ipv4"},
        {"opcode=read_response,0x81 queue_pair=5-1000",
         "protocol=roce opcode=read-response,cnp queue_pair=5-1000"},
        {"protocol=tcp,roce", "protocol=tcp,roce"},
        {"tcp_flags=!ack,syn", "protocol=tcp tcp_flags=syn,!ack"},
        {"vlan=10-20 pcp=3 ecn=ect", "vlan=10-20 pcp=3 ecn=ect"},
        {"tagged=no fragment=off", "tagged=off fragment=off"},
        {"ttl=0-255", "ethertype=ipv4,ipv6"},
        {"destination_port=0-65535", "source_port=0-65535"},
        {"ethertype=arp,0x9000 destination_mac=multicast source_mac=0200.0000.0001",
         "source_mac=02:00:00:00:00:01 destination_mac=01:00:00:00:00:00/01:00:00:00:00:00 "
         "ethertype=arp,0x9000"},
    };

    for (size_t index = 0; index < sizeof(cases) / sizeof(*cases); index++) {
        load_rule(cases[index][0]);
        CHECK_TEXT(described(), cases[index][1]);
        load_rule(cases[index][1]);
        CHECK_TEXT(described(), cases[index][1]);
    }
}

TEST(a_rule_that_no_frame_can_fit_is_refused)
{
    static const char *const pairs[] = {
        "protocol = icmp\ndestination_port = 80\n", "protocol = udp\ntcp_flags = syn\n",
        "protocol = tcp\nopcode = cnp\n",           "destination_port = 80\nqueue_pair = 1\n",
        "source = 10.0.0.1\ndestination = ::1\n",   "ethertype = arp\ndscp = 1\n",
        "ethertype = ipv6\nsource = 10.0.0.0/8\n",  "tagged = off\npcp = 0\n",
    };
    char text[256];

    for (size_t index = 0; index < sizeof(pairs) / sizeof(*pairs); index++) {
        snprintf(text, sizeof(text), RULE "%s", pairs[index]);
        CHECK_CONTAINS(refusal(text), "t.ini:6: no frame can fit [acl a 10], as none has both");
        CHECK_CONTAINS(refusal(text), "(t.ini:5)");
    }
}

TEST(other_mistakes_are_refused_at_their_line)
{
    static const char *const cases[][2] = {
        {RULE "source = 10.0.0.1/8\n", "t.ini:5: source = 10.0.0.1/8: 10.0.0.1/8 has host bits"},
        {RULE "opcode = wrote\n", "(did you mean write?)"},
        {RULE "dscp = 64\n", "t.ini:5: dscp = 64: 64 is not within 0 to 63"},
        {RULE "tcp_flags = syn, !syn\n", "syn is in the list twice"},
        {RULE "source_mac = 02:00:00:00:00:01/ff:ff:ff:00:00:00\n", "that its mask leaves out"},
        {RULE "mirror = swp3\n", "t.ini:5: there is no port swp3"},
        {RULE "default = drop\n", "t.ini:5: default belongs in [acl a]"},
        {BOUND "[acl a]\nttl = 1\n", "t.ini:4: ttl belongs in a rule"},
        {BOUND "[acl a 1]\nttl = 1\n", "t.ini:3: [acl a 1] does nothing"},
        {BOUND "[acl a 1-2]\n", "1-2 is not a rule's number"},
        {BOUND "[acl None]\n", "a list cannot be called None"},
        {BOUND "[acl A]\n", "t.ini:2: there is no access list a (did you mean A?)"},
        {BOUND "router_egress_acl = a\n[acl a]\n", "t.ini:3: swp1 is bridged"},
        {BOUND "egress_acl = a\n[acl a 1]\nset_priority = 1\n",
         "t.ini:5: [acl a 1] has set_priority (t.ini:5), which is too late at egress, where "
         "egress_acl binds it (t.ini:3)"},
        {BOUND "[vlan 1]\naddress = 10.0.0.1/8\nrouter_egress_acl = a\n[acl a 1]\nset_priority=1\n",
         "too late at egress"},
        {RULE "queue_pair = 1-0xfffffe\nvlan = 1-4094\nttl = 1-254\ndscp = 1-62\n",
         "t.ini:3: [acl a 10] takes more than the 65536 matches that are left of the switch's "
         "65536: 46 for queue_pair x 10 for dscp x 14 for ttl x 22 for vlan"},
    };

    for (size_t index = 0; index < sizeof(cases) / sizeof(*cases); index++)
        CHECK_CONTAINS(refusal(cases[index][0]), cases[index][1]);
}

static void append_list(char *text, const char *key, const char *prefix)
{
    text += strlen(text);
    text += sprintf(text, "%s = %s0", key, prefix);
    for (unsigned item = 1; item < 256; item++)
        text += sprintf(text, ",%s%u", prefix, item);
    sprintf(text, "\n");
}

TEST(the_default_counts_towards_the_limit)
{
    char text[8192] = RULE;

    append_list(text, "source", "10.0.0.");
    append_list(text, "destination", "10.0.1.");
    CHECK_CONTAINS(refusal(text), "t.ini:3: at [acl a 10] the lists pass the switch's 65536");
}

TEST(what_has_no_effect_earns_a_warning)
{
    compiled(RULE "protocol = udp\n[acl a 20]\nopcode = cnp\naction = permit\n");
    CHECK_TEXT(warnings(), "t.ini:6: [acl a 20] has no effect: every frame that fits it fits rule "
                           "10 (t.ini:3) first\n");
    set("acl a 20 opcode=any protocol=tcp,udp");
    recompiled();
    CHECK_TEXT(warnings(), "");
    set("acl a 15 protocol=tcp action=drop");
    recompiled();
    CHECK_CONTAINS(warnings(), "or another first");
    compiled(RULE "protocol = tcp, icmp\ndestination_port = 1\n[acl b]\n");
    CHECK_CONTAINS(warnings(), "t.ini:5: part of protocol = tcp, icmp has no effect");
    CHECK_CONTAINS(warnings(), "t.ini:7: access list b has no effect, as it is bound nowhere");
}

TEST(lists_are_set_unset_and_written)
{
    loaded(RULE "ttl = 1\n[acl ab 1]\naction = drop\n");
    set("acl a 20 tcp_flags=syn, !ack mirror=swp2");
    CHECK_CONTAINS(written(), "[acl a 20]\ntcp_flags = syn, !ack\nmirror = swp2\n");
    unset("acl a 10 ttl");
    unset("acl a 20");
    CHECK(now_means(RULE "[acl ab 1]\naction = drop\n"));
    unset("acl a");
    set("port swp1-2 ingress_acl=none");
    CHECK(now_means("[port swp1-2]\n[acl ab 1]\naction = drop\n"));
}
