#include <stdlib.h>

#include "p4/tables/words.h"
#include "test/p4/tables/fixture.h"
#include "test/pipeline/rig/seeds.h"

#define CHECK_FORMS(object, expected, ...)                                                    \
    for (const char *const *form = (const char *const[]){expected, __VA_ARGS__, NULL}; *form; \
         form++)                                                                              \
    CHECK_TEXT(rewritten(object, *form), expected)

TEST(a_number_has_many_forms)
{
    CHECK_FORMS(
        "labels", "match 100 action swap value 200 port 1",
        "match 0x64 action swap value 0xC8 port 0x1 ",
        "match 100 action swap value H(200) port N(0x1)",
        "match\u00a0100\u00a0 action swap value 200 port 1\u00a0",
        "\xef\xbb\xbf# a comment\r\n\r\n\tmatch  100\taction swap value 200 port 01 ; so\r\n",
        "100 action swap 200 1 // another", "match label=100 action swap(port=1, value=200)",
        "match meta.label 0b1100100 action Ingress.swap port true value 200",
        "match m.local_metadata_label 100/0xffff priority 9 action swap 200 1");
}

TEST(a_route_has_many_forms)
{
    CHECK_FORMS("routes", "match 10.0.0.0/8 action forward port 1 mac 02:00:00:00:0a:ff",
                "match 0x0a000000/0xff000000 action forward_1 port 1 mac 0x020000000aff",
                "match 0x0a010203/0xff000000 priority 3 action forward 1 2:0:0:0:A:FF",
                "match 167772160/8 action forward 1 02-00-00-00-0A-FF",
                "match 167772160/4278190080 action forward 1 02:00:00:00:0a:ff",
                "match dstAddr 10.0.0.0/255.0.0.0 action forward 1 02:00:00:00:0a:ff",
                "match hdr.ipv4.dstAddr = 10.0.0.0 &&& 0xff000000 action forward 1 2:0:0:0:a:ff");
    CHECK_FORMS("routes", "match 0.0.0.0/0 action drop", "match * action drop", "_ action drop_2");
    CHECK_FORMS("routes", "match 10.1.2.3/32 action drop", "match 10.1.2.3 action drop");
}

TEST(a_wide_value_has_many_forms)
{
    CHECK_FORMS("routes6", "match fd00::/64 action tunnel dstAddr 2001:db8::1",
                "match fd000000000000000000000000000000/ffffffffffffffff0000000000000000 "
                "action tunnel dstAddr 20010db8000000000000000000000001",
                "match 0xfd000000000000000000000000000000/64 "
                "action tunnel 42540766411282592856903984951653826561",
                "match FD00:0::/ffff:ffff:ffff:ffff:: action tunnel 2001:DB8:0:0:0:0:0:1");
}

TEST(a_ternary_key_may_leave_fields_out)
{
    CHECK_FORMS("acl", "match * 10.0.0.0/8 0x10/0xf0 priority 5 action drop",
                "match 0/0 0x0a000000/0xff000000 17/240 priority 0x5 action drop",
                "match protocol 16&&&0xf0 ipv4_dstAddr 10.0.0.0/8 priority 5 action drop");
    CHECK_FORMS("acl", "match 10.0.0.1/255.0.0.255 * 6 action NoAction",
                "match srcAddr=10.9.9.1/0xff0000ff protocol=6 priority 0 action NoAction");
}

TEST(a_default_has_many_forms)
{
    CHECK_FORMS("labels", "default action NoAction", "default NoAction", "action NoAction");
    CHECK_FORMS("always", "default action swap value 1 port 2", "match action swap 1 2");
    CHECK_FORMS("stations", "default action drop", "action drop_2");
}

TEST(other_objects_have_lines_of_their_own)
{
    CHECK_FORMS("paths", "group 7 member 255 weight 1", "group 0x7 member 255",
                "match group 7 member 255 action weight 1");
    CHECK_FORMS("flags", "index 0-15 value 18446744073709551615", "* value 0xffffffffffffffff");
    CHECK_FORMS("flags", "index 3 value 2199023255553", "3 value 02:00:00:00:00:01");
    CHECK_FORMS("flags", "index 3 value 167772161", "3 value 10.0.0.1");
    CHECK_FORMS("policer", "index 1 cir 125000 cbs 1 pir 187500000 pbs 1",
                "1 cir 1Mbps cbs 1 pir 1.5Gbps pbs 1", "1 cir 1000000bps cbs 1 pir 1500M pbs 1");
    CHECK_FORMS("flags", "index 3 value 1", "index 3-3 value 1", "match index 3 action value 1");
    CHECK_FORMS("policer", "index 1 cir 187500 cbs 2048 pir 187500 pbs 2048",
                "index 1 cir 1.5M cbs 2KiB", "1 pbs 2.048KB cbs 2048B pir=1500k cir=187500");
    CHECK_FORMS("route_meter",
                "profile gold cir 0 cbs 1 pir 8 pbs 1\nmatch 10.0.0.0/8 profile gold",
                "profile gold cir 0 cbs 1 pir 8\nmatch 0x0a000000/0xff000000 profile gold");
}

static const char *const refusals[][3] = {
    {"labels", "\n#\nmatch 65536 action drop",
     "e.txt:3: label: '65536' does not fit in 16 bits; the most is 65535"},
    {"labels", "# one\r# two\r\n\rmatch x", "e.txt:4: "},
    {"labels", "match 0x10000 action drop", "'0x10000' does not fit in 16 bits"},
    {"labels", "match -1 action drop", "label: '-1' is not a number in decimal or after 0x"},
    {"labels", "match 0x action drop", "'0x' is not a number"},
    {"labels", "match 010 action drop", "'010' would be octal to DPDK"},
    {"labels", "match 1.2.3.4 action drop", "an IPv4 address, which does not fit in 16 bits"},
    {"labels", "match 1/0xff action drop",
     "label is exact, so it takes one value and not '1/0xff'"},
    {"labels", "match * action drop", "label is exact"},
    {"labels", "match 1 2 action drop", "table labels takes 1 value (label), not 2"},
    {"labels", "match action drop", "takes 1 value (label), not 0"},
    {"labels", "match lable 1 action drop", "table labels has no field 'lable'; it has label"},
    {"labels", "match 1", "expected 'action' after the key, but the line ends"},
    {"labels", "match 1 drop", "expected 'action' after the key, not 'drop'"},
    {"labels", "match 1 action", "expected the name of an action"},
    {"labels", "match 1 action pop", "no action 'pop'; it has swap, drop and NoAction"},
    {"labels", "match 1 action NoAction", "only as the default"},
    {"labels", "default swap 1 1", "only in entries"},
    {"labels", "match 1 action swap 1", "action swap takes 2 values (value and port), not 1"},
    {"labels", "match 1 action swap value 1", "action swap needs a value for port"},
    {"labels", "match 1 action swap value 1 port", "port needs a value after it"},
    {"labels", "match 1 action swap value 1 value 2", "value is given twice"},
    {"labels", "match 1 action drop now", "action drop has no argument 'now'; it has none"},
    {"labels", "match 1 action drop \x1b[2J", "action drop takes 0 values, not 1"},
    {"labels", "match 1 action \x1b[2J", "no action '?[2J'"},
    {"routes", "match 10.0.0.1/8 action drop", "past its prefix; the network is 10.0.0.0/8"},
    {"routes", "match 10.0.0.0/33 action drop", "'33' is not a prefix length from 0 to 32"},
    {"routes", "match 10.0.0.0/ action drop", "'' is not a number"},
    {"routes", "match 10.0.0/8 action drop", "or an IPv4 address"},
    {"routes", "match 0/0xff00ff00 action drop", "'0/0xff00ff00' is not ones and then zeros"},
    {"routes", "match 0/0xff00000000 action drop", "'0xff00000000' does not fit in 32 bits"},
    {"routes", "match fd00::/64 action drop", "an IPv6 address, which does not fit in 32 bits"},
    {"routes", "match * action forward 1 2:0:0:0:0", "or a MAC address"},
    {"routes", "match * action forward 1 1.2.3.4", "but 48 bits take a MAC address or a number"},
    {"routes", "default forward 1 1", "has the constant 'default action drop'"},
    {"routes6", "match 10.0.0.0/8 action drop", "128 bits take an IPv6 address"},
    {"vrf_routes", "match dstAddr 10.0.0.0/8 action drop", "vrf is exact, so it needs a value"},
    {"vrf_routes", "match 1 default action drop", "ipv4.dstAddr: 'default' is not a number"},
    {"acl", "match * * * priority 4294967296 action drop", "not a number from 0 to 4294967295"},
    {"always", "match 1 action swap 1 1", "table always has no key"},
    {"stations", "match 1 action drop", "learner stations is filled by the program"},
    {"paths", "group 8 member 1", "group: '8' is not a number from 0 to 7"},
    {"paths", "group 1 member 256", "member: '256' is not a number from 0 to 255"},
    {"paths", "group 1 member 1 weight 0", "weight: 0 is not from 1 to 65535"},
    {"paths", "group 1 member 1 wait 1", "expected the end of the line, not 'wait'"},
    {"flags", "index 16 value 1", "index: '16' is not a number from 0 to 15"},
    {"flags", "index 3 value", "expected 'value' and a number"},
    {"flags", "index 3 value fd00::1", "an IPv6 address, which does not fit in 64 bits"},
    {"flags", "index 3-2 value 1", "runs backward"},
    {"flags", "match 1 value 1", "register flags does not follow a table's entries"},
    {"policer", "index 1 cir 1M", "expected 'cir RATE cbs SIZE [pir RATE pbs SIZE]'"},
    {"policer", "index 1 cir 1MB cbs 1", "or in bits with a unit, such as 1M, not '1MB'"},
    {"policer", "index 1 cir 1.5 cbs 1", "not '1.5'"},
    {"policer", "index 1 cir 1 cbs 0", "must be 1 or more"},
    {"policer", "index 1 cir 2 cbs 1 pir 1", "pir (1 bytes a second) is below cir (2)"},
};

TEST(a_refusal_names_the_value_and_what_is_allowed)
{
    for (size_t i = 0; i < sizeof(refusals) / sizeof(refusals[0]); i++)
        CHECK_CONTAINS(rewritten(refusals[i][0], refusals[i][1]), refusals[i][2]);
}

TEST(what_is_not_text_is_refused)
{
    struct p4_entries *set = set_of("labels", "");
    struct p4_text utf16 = {"m\0a\0", 4, "e.txt", 7};
    static char long_line[P4_MAX_LINE_BYTES + 2];
    struct error error;

    CHECK(!p4_entries_edit(set, P4_EDIT_ADD, &utf16, &error));
    CHECK_CONTAINS(error.message, "e.txt:7: the line has a NUL byte");
    memset(long_line, '1', P4_MAX_LINE_BYTES);
    CHECK_CONTAINS(edit(set, P4_EDIT_ADD, long_line), "111...' does not fit in 16 bits");
    long_line[P4_MAX_LINE_BYTES] = '1';
    CHECK_CONTAINS(edit(set, P4_EDIT_ADD, long_line), "longer than 65535 bytes");
    p4_entries_free(set);
}

static const char *const good_lines[][2] = {
    {"labels", "match label=100 action swap(port=1, value=H(200))"},
    {"routes", "match 10.0.0.0/8 action forward port 1 mac 02:00:00:00:0a:ff"},
    {"routes6", "match fd00::/64 action tunnel ::ffff:1.2.3.4"},
    {"acl", "match 1 &&& 3 10.0.0.0/255.0.255.0 0x10/0xf0 priority 5 action drop"},
    {"paths", "group 1 member 2 weight 3"},
    {"flags", "index 1-9 value 3"},
    {"route_meter", "match 10.0.0.0/8 cir 1.5M cbs 2KiB pir 2G pbs 100"},
};

static unsigned accepted_count;

static void mistyping_is_refused_or_reads_back(struct random *random)
{
    static const char letters[] = " /&:.-=(*_#0189afxH\xff";
    const char *const *pair = good_lines[random_below(random, 7)];
    char line[128] = "";

    stpcpy(line, pair[1]);
    for (unsigned count = random_between(random, 1, 3); count; count--) {
        size_t at = random_below(random, (uint32_t)strlen(line));

        if (one_in(random, 2))
            memmove(line + at, line + at + 1, strlen(line + at));
        else
            line[at] = letters[random_below(random, sizeof(letters) - 1)];
    }

    char *first = strdup(rewritten(pair[0], line));

    REQUIRE(first);
    if (strncmp(first, "e.txt:1: ", strlen("e.txt:1: ")) != 0) {
        accepted_count++;
        CHECK_TEXT(rewritten(pair[0], first), first);
        CHECK(!strpbrk(first, "[]=;#"));
    }
    free(first);
}

TEST(any_line_is_refused_or_reads_back)
{
    for_each_seed(20000, mistyping_is_refused_or_reads_back);
    CHECK(accepted_count > 0);
}
