/* What one mode has, the other refuses. */
#include "control/config/store.h"
#include "test/control/config/fixture.h"

TEST(a_refusal_gives_the_reason_and_where_the_mode_was_said)
{
    CHECK_TEXT(refusal(INFINIBAND_PORTS "address = 10.0.0.1/24\n"),
               "t.ini:4: address is for Ethernet, and this switch has mode = infiniband (t.ini:2). "
               "In InfiniBand, packets are forwarded by destination LID, as [lid N] sections say");
    CHECK_TEXT(refusal("[port a]\n[lid 9]\nvia = a\n"),
               "t.ini:2: [lid 9] is for InfiniBand, and this switch is Ethernet until [switch] has "
               "mode = infiniband. In Ethernet, packets are forwarded by MAC and IP address");
}

TEST(the_mode_may_be_said_anywhere)
{
    CHECK(means("[lid 9]\nvia = a\n[port a]\nspeed = HDR\n[switch]\nprofile = quantum2\n"
                "mode = InfiniBand\n",
                INFINIBAND "[port a]\nspeed = 200G\n[lid 9]\nvia = a\n"));
    CHECK_CONTAINS(refusal("[queue 3]\n" INFINIBAND_PORTS), "t.ini:1: [queue 3] is for Ethernet");
    CHECK_TEXT(refusal_of_set("[port a]\nspeed = NDR\nvls = 2\n", "switch mode=infiniband"),
               "accepted");
    CHECK_CONTAINS(refusal_of_set("[port a]\ntrust = pcp\n", "switch mode=infiniband"),
                   "t.ini:2: trust is for Ethernet, and this switch has mode = infiniband "
                   "(setting 'switch mode=infiniband')");
    CHECK_CONTAINS(refusal_of_set(INFINIBAND_PORTS, "switch qos=roce-lossless"),
                   "setting 'switch qos=roce-lossless': qos is for Ethernet");
    CHECK_CONTAINS(refusal_of_unset(INFINIBAND_PORTS "vls = 2\n", "switch mode"),
                   "t.ini:4: vls is for InfiniBand");
}

TEST(a_value_of_the_other_mode_is_refused_as_such)
{
    CHECK_CONTAINS(refusal("[port a]\nspeed = NDR\n"),
                   "t.ini:2: speed = NDR is for mode = infiniband");
    CHECK_CONTAINS(refusal("[switch]\nprofile = quantum2\n[port a]\n"), "is for mode = infiniband");
    CHECK_TEXT(refusal("[port a]\nmtu = 9216\n" INFINIBAND),
               "t.ini:2: mtu = 9216 is for mode = ethernet; with mode = infiniband, expected 256, "
               "512, 1024, 2048 or 4096");
    CHECK_CONTAINS(refusal(INFINIBAND_PORTS "flow_control = pfc\n"), "expected credit, on or off");
    CHECK_CONTAINS(refusal(INFINIBAND "profile = spectrum4\n[port a]\n"), "expected quantum2");
}

TEST(a_wrong_key_is_answered_with_the_keys_of_the_mode)
{
    const char *message = refusal(INFINIBAND_PORTS "colour = red\n");

    CHECK(strstr(message, "vl_buffer") && !strstr(message, "untagged_vlan"));
    message = refusal("[port a]\ncolour = red\n");
    CHECK(!strstr(message, "vl_buffer") && strstr(message, "untagged_vlan"));
    CHECK_CONTAINS(refusal(INFINIBAND_PORTS "qos_sl2vl = 0:1\n"), "did you mean sl2vl?");
    CHECK_CONTAINS(refusal(INFINIBAND_PORTS "qos_vlarb_low = 0:1\n"), "did you mean vlarb_low?");
}

static const char *in_other_mode(const struct mode_limit *limit, const char *header,
                                 const char *line)
{
    char text[400];

    snprintf(text, sizeof(text), "[switch]\nmode = %s\n[port a]\n%s\n%s\n",
             mode_name(other_mode(limit->mode)), header, line);
    return refusal(text);
}

TEST(every_section_and_key_of_one_mode_is_refused_in_the_other)
{
    unsigned count = 0;
    char line[100];

    for (const struct section_schema *form = schema; form < schema + SWITCH_SECTION_COUNT; form++) {
        if (form->limit.applies)
            CHECK_CONTAINS(in_other_mode(&form->limit, form->example, ""), form->limit.reason);
        for (const struct key *key = form->keys; key < form->keys + form->key_count; key++) {
            if (!key->limit.applies || !key->fallback)
                continue;
            snprintf(line, sizeof(line), "%s = %s", key->name, key->fallback);
            CHECK_CONTAINS(in_other_mode(&key->limit, form->example, line), key->limit.reason);
            CHECK(!form->limit.applies);
            count++;
        }
    }
    CHECK(count >= 35);
}

TEST(an_ethernet_switch_has_nothing_of_infiniband)
{
    const struct switch_params *params = compiled("[port a]\n");

    CHECK(!params->global.infiniband.lifetime_ps && !params->ports[0].link.lane_count);
    CHECK(!params->ports[0].link.needs_credit && !params->ports[0].link.head_lifetime_ps);
}
