/* [fabric], [host] and the switch sections of a fabric's file. */
#include "control/config/store.h"
#include "test/control/fabric/fixture.h"

TEST(an_empty_section_is_a_fabric_that_sprays_without_loss)
{
    const struct fabric_spec *spec = SPEC(FABRIC);

    CHECK_EQUAL(spec->topology.kind, TOPOLOGY_LEAF_SPINE);
    CHECK(spec->topology.leaves == 4 && spec->topology.spines == 8);
    CHECK(spec->topology.pods == 1 && spec->topology.rails == 1 && !spec->topology.cores);
    CHECK_TEXT(spec->topology.place, "f.ini:1");
    CHECK(spec->routing.balance == BALANCE_ADAPTIVE && spec->routing.weighted);
    CHECK_EQUAL(spec->routing.convergence_ps, 10 * PS_PER_MS);
    CHECK(spec->nic.congestion == CONGESTION_RTT_ECN && spec->nic.marks);
    CHECK(spec->nic.transport == TRANSPORT_SELECTIVE && spec->nic.payload_bytes == 4096);
    CHECK_EQUAL(spec->nic.ack_timeout_ps, UINT64_C(4096000) << 14);
    CHECK_EQUAL(spec->nic.dcqcn.gain_ppm, 1000000 / 256);
    CHECK(spec->nic.priority_of_dscp[26] == 3 && spec->nic.obeyed_priorities == 1 << 3);
    CHECK(!a_switch()->global.telemetry.histograms);
    CHECK_TEXT(warnings(), "");
}

TEST(a_tier_overrides_what_all_links_have)
{
    const struct tier_spec *tiers =
        SPEC(FABRIC "topology = fat-tree\ncore_speed = 800G\nspeed = 200G\ncable = 10m\n"
                    "host_cable = 1m\nleaf_links = 2\n")
            ->topology.tiers;

    CHECK(tiers[TIER_HOST].speed_bps == 200 * GBPS && tiers[TIER_HOST].cable_mm == 1000);
    CHECK(tiers[TIER_LEAF].speed_bps == 200 * GBPS && tiers[TIER_LEAF].cable_mm == 10000);
    CHECK(tiers[TIER_CORE].speed_bps == 800 * GBPS && tiers[TIER_CORE].links == 1);
    CHECK(tiers[TIER_HOST].links == 1 && tiers[TIER_LEAF].links == 2);
    CHECK_EQUAL(SPEC(FABRIC "topology = fat-tree\nleaves = 3\nspines = 5\n")->topology.cores, 15);
    CHECK_TEXT(SPEC(FABRIC "topology = graph\ngraph = g.txt\n")->topology.graph_path,
               "/etc/lab/g.txt");
}

TEST(a_nic_shares_its_speed_among_the_planes)
{
    CHECK_EQUAL(SPEC(FABRIC)->topology.tiers[TIER_HOST].speed_bps, 400 * GBPS);
    CHECK_EQUAL(
        SPEC(FABRIC "planes = 4\n[host]\nnic = connectx8\n")->topology.tiers[TIER_LEAF].speed_bps,
        200 * GBPS);
    CHECK_TEXT(warnings(), "");
    SPEC(FABRIC "planes = 2\nspeed = 400G\n[host]\nnic = connectx7\n");
    CHECK_TEXT(warnings(), "f.ini:5: nic = connectx7 serves 1 plane, and is run with 2\n"
                           "f.ini:5: nic = connectx7 carries 400G in all, and is run with 800G\n");
    SPEC(FABRIC "planes = 2\nspeed = 400G\n");
    CHECK_TEXT(warnings(), "");
}

TEST(the_transport_follows_the_balance_unless_it_is_given)
{
    const struct nic_params *nic = &SPEC(FABRIC, "fabric balance=hash")->nic;

    CHECK(nic->transport == TRANSPORT_GO_BACK_N && !nic->marks);
    nic = &SPEC(FABRIC "balance = hash\nplanes = 2\n")->nic;
    CHECK(nic->transport == TRANSPORT_SELECTIVE && !nic->marks);
    nic = &SPEC(FABRIC "[host]\ntransport = go-back-n\n")->nic;
    CHECK(nic->transport == TRANSPORT_GO_BACK_N && nic->marks);
    CHECK_CONTAINS(warnings(),
                   "f.ini:3: go-back-n takes packets that overtake each other for loss");
    CHECK_EQUAL(SPEC(FABRIC)->nic.plane_timeout_ps, PS_PER_MS);
    CHECK_EQUAL(SPEC(FABRIC, "host plane_balance=software")->nic.plane_timeout_ps, UINT64_C(4096000)
                                                                                       << 18);
    CHECK_EQUAL(SPEC(FABRIC, "host plane_timeout=2ms plane_balance=software")->nic.plane_timeout_ps,
                2 * PS_PER_MS);
}

TEST(congestion_control_turns_on_what_it_needs_of_the_switches)
{
    SPEC(FABRIC);
    CHECK(a_switch()->global.signals.marks_after_adaptive);
    CHECK(a_switch()->global.signals.sends_reports && !a_switch()->global.signals.records_hops);
    CHECK(!a_switch()->global.signals.notifies);
    SPEC(FABRIC "[rtt-ecn]\nreports = off\n[switch]\necn_after_adaptive = off\n");
    CHECK(!a_switch()->global.signals.marks_after_adaptive);
    CHECK(!a_switch()->global.signals.sends_reports);
    SPEC(FABRIC "congestion = hpcc\nnotifications = on\n[host]\nsignal_dscp = 56\n");
    CHECK(a_switch()->global.signals.records_hops && !a_switch()->global.signals.sends_reports);
    CHECK(a_switch()->global.signals.notifies && a_switch()->global.signals.dscp == 56);
}

TEST(switch_sections_reach_every_port)
{
    SPEC(FABRIC "[port]\nmtu = 5000\n[queue 3]\necn_min = 20KB\n[watchdog]\ndetect = 3ms\n"
                "[telemetry]\nhistograms = on\n");

    const struct switch_params *params = a_switch();

    CHECK(params->port_count == 2 && params->global.telemetry.histograms);
    CHECK_TEXT(params->ports[1].name, "swp2");
    CHECK(params->ports[1].speed_bps == 100 * GBPS && params->ports[1].cable_mm == 2000000);
    for (const struct port_params *port = params->ports; port < params->ports + 2; port++) {
        CHECK(port->routed && !port->untagged_vlan && port->mtu_bytes == 5000);
        CHECK_EQUAL(port->queues[3].ecn.min_bytes, 20000);
        CHECK_EQUAL(port->watchdog.detect_ps, 3 * PS_PER_MS);
    }
    CHECK(!params->address_count && !params->route_count);
}

TEST(hosts_classify_pause_and_mark_as_the_switches_do)
{
    const struct nic_params *nic =
        &SPEC(FABRIC "[priority 5]\ndscp = 26\npfc = on\ngroup = 5\n"
                     "[switch]\nadaptive_mark_byte = 1\nadaptive_mark_mask = 2\n")
             ->nic;

    CHECK(nic->priority_of_dscp[26] == 5 && nic->obeyed_priorities == (1 << 3 | 1 << 5));
    CHECK(nic->mark_bth_byte == 1 && nic->mark_mask == 2);
    CHECK_EQUAL(SPEC(FABRIC, "switch qos=roce-lossy")->nic.obeyed_priorities, 0);
    CHECK_EQUAL(SPEC(FABRIC, "port flow_control=off")->nic.obeyed_priorities, 0);
    CHECK_EQUAL(SPEC(FABRIC, "port trust=none default_priority=3")->nic.priority_of_dscp[0], 3);
    CHECK_CONTAINS(REFUSAL(FABRIC "[port]\nmtu = 4155\n"), "f.ini:3: mtu = 4155 is too small");
    CHECK_TEXT(REFUSAL(FABRIC "[port]\nmtu = 4156\n"), "accepted");
}

TEST(what_is_about_one_switch_is_refused_with_the_reason)
{
    CHECK_CONTAINS(REFUSAL(FABRIC "[port swp1]\n"), "f.ini:2: [port swp1]: the topology makes");
    CHECK_CONTAINS(REFUSAL(FABRIC "[queue swp1 3]\n"), "so it names none");
    CHECK_CONTAINS(REFUSAL(FABRIC "[watchdog swp1]\n"), "so it names none");
    CHECK_CONTAINS(REFUSAL(FABRIC "[route 10.0.0.0/8]\n"), "worked out from the topology");
    CHECK_CONTAINS(REFUSAL(FABRIC, "dataplane cpus=1"), "it is for a live switch");
    CHECK_TEXT(REFUSAL(FABRIC "[port]\nspeed = 1G\n"),
               "f.ini:3: in a fabric, [port] has no key speed: it is a link's, and belongs in "
               "[fabric]; expected mtu, lanes, trust, default_priority, flow_control or "
               "bit_error_rate");
    CHECK_CONTAINS(REFUSAL(FABRIC "[switch]\nslowdown = 2\n"), "need not be slowed");
    SPEC(FABRIC "[switch]\nname = a\n");
    CHECK_CONTAINS(warnings(), "f.ini:3: name is ignored");
    CHECK(!SPEC(FABRIC)->shares_hash_seed && SPEC(FABRIC, "switch hash_seed=0")->shares_hash_seed);
}

TEST(mistakes_are_named_and_placed)
{
    CHECK_CONTAINS(REFUSAL("[switch]\n"), "f.ini: it has no [fabric] section");
    CHECK_CONTAINS(REFUSAL("[fabrik]\n"), "did you mean fabric?");
    CHECK_CONTAINS(REFUSAL(FABRIC "leafs = 2\n"), "did you mean leaves?");
    CHECK_CONTAINS(REFUSAL(FABRIC "transport = selective\n"), "it belongs in [host]");
    CHECK_CONTAINS(REFUSAL(FABRIC, "switch mode=infiniband"), "the fabric's mode is ethernet");
    CHECK_CONTAINS(REFUSAL(FABRIC "cable = 0.1m\n"), "too small; expected a length from 0.2m");
    CHECK_TEXT(REFUSAL(FABRIC "pods = 2\n"), "f.ini:2: pods has no meaning with topology = "
                                             "leaf-spine; it is for fat-tree or dragonfly-plus");
    CHECK_CONTAINS(REFUSAL(FABRIC "topology = graph\n"), "f.ini:2: topology = graph needs graph");
    CHECK_CONTAINS(REFUSAL(FABRIC "[switch]\nbuffer = 2KB\n"), "f.ini:3: ");
}

TEST(a_setting_may_change_the_topology_from_under_its_keys)
{
    const struct topology_spec *topology =
        &SPEC(FABRIC "topology = fat-tree\npods = 4\ncores = 8\n", "fabric topology=leaf-spine")
             ->topology;

    CHECK(topology->pods == 1 && topology->cores == 0);
}

static int purpose_of(const char *text, enum purpose purpose, struct error *error)
{
    struct config *config = config_parse_for(purpose, text, strlen(text), "t.ini", "/", error);
    int found = config ? (int)config_purpose(config) : -1;

    config_free(config);
    return found;
}

TEST(a_file_is_known_by_its_sections)
{
    struct error error;

    CHECK_EQUAL(purpose_of("[switch]\n[port a]\n", FOR_EITHER, &error), FOR_SWITCH);
    CHECK_EQUAL(purpose_of("[switch]\n[port]\n[ Job a ]\n", FOR_EITHER, &error), FOR_FABRIC);
    CHECK_EQUAL(purpose_of("[port a]\n[fabric]\n", FOR_SWITCH, &error), -1);
    CHECK_CONTAINS(error.message, "t.ini:2: [fabric]: this section is for a fabric's file");
    CHECK_EQUAL(purpose_of("[jobs]\n", FOR_SWITCH, &error), -1);
    CHECK(!strstr(error.message, "fabric") && !strstr(error.message, "did you mean job"));
}

TEST(one_host_needs_no_file)
{
    struct error error;
    struct fabric_spec *spec =
        fabric_spec_load_host(NULL, (const char *[]){"host mtu=1024"}, 1, NULL, &error);

    REQUIRE(spec);
    CHECK(spec->nic.payload_bytes == 1024 && spec->nic.obeyed_priorities == 1 << 3);
    fabric_spec_free(spec);
}
