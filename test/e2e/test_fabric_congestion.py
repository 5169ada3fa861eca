"""Adaptive routing, congestion control and planes together, judged by what the links can carry."""

import pytest
from fabric_runs import GOODPUT_GBPS, MB, job, run_fabric, section, wire_us

CONTROLS = ["rtt-ecn", "dcqcn", "hpcc"]


def shares(report, name="j"):
    return [
        wire_us(flow["bytes"]) / (flow["end_us"] - flow["start_us"])
        for flow in report["jobs"][name]["flows"]
    ]


def total(report, counter):
    return sum(switch[counter] for switch in report["switches"].values())


def test_spraying_gives_each_flow_its_link_and_hashing_does_not(tmp_path):
    shift = job("shift", offset=8, size="8MB")
    shape = {"leaves": 4, "spines": 8, "hosts_per_leaf": 8}
    sprayed = run_fabric(tmp_path, shift, congestion="rtt-ecn", **shape)
    hashed = run_fabric(tmp_path, shift, balance="hash", **shape)
    assert 0.95 < min(shares(sprayed)) <= max(shares(sprayed)) < 1
    assert hashed["jobs"]["j"]["reordered_packets"] == 0
    # Eight flows that are thrown at eight links keep 1 - (7/8)^8 of them busy.
    assert sum(shares(hashed)) / 32 == pytest.approx(1 - (7 / 8) ** 8, abs=0.12)


def test_sprayed_packets_ruin_go_back_n(tmp_path):
    def run(transport):
        host = section("host", transport=transport, ack_timeout="100us")
        shift = job("shift", offset=4, size="1MB")
        return run_fabric(tmp_path, shift, host, spines=3)["jobs"]["j"]

    selective, go_back_n = run("selective"), run("go-back-n")
    assert selective["resent_packets"] == 0 < selective["reordered_packets"]
    assert go_back_n["discarded_packets"] > 0
    assert go_back_n["completion_us"] > 1.2 * selective["completion_us"]
    assert go_back_n["bytes"] == selective["bytes"] == 8 * MB


@pytest.mark.parametrize("senders", [2, 8, 24])
def test_rtt_ecn_shares_an_incast_fairly_and_keeps_the_link_busy(tmp_path, senders):
    incast = job("incast", hosts=f"8-{7 + senders}", target=0, size=f"{96 // senders}MB")
    report = run_fabric(tmp_path, incast, congestion="rtt-ecn", leaves=4, hosts_per_leaf=8)
    assert 0.95 < wire_us(96 * MB) / report["jobs"]["j"]["completion_us"] < 1
    assert min(shares(report)) > 0.9 * max(shares(report))
    assert report["jobs"]["j"]["packet_latency_us"]["p50"] < 4 * 6  # targets


def test_the_link_stays_busy_once_the_first_windows_of_a_crowd_have_drained(tmp_path):
    incast = job("incast", hosts="16-63", target=0, size="1MB")
    report = run_fabric(tmp_path, incast, congestion="rtt-ecn", leaves=4, hosts_per_leaf=16)
    assert 0.95 < wire_us(48 * MB) / report["jobs"]["j"]["completion_us"] < 1


def test_rtt_ecn_shares_a_link_on_which_one_packet_outlasts_the_target(tmp_path):
    incast = job("incast", hosts="4-7", target=0, size="4MB")
    report = run_fabric(tmp_path, incast, congestion="rtt-ecn", speed="1G")
    assert 0.95 < 400 * wire_us(16 * MB) / report["jobs"]["j"]["completion_us"] < 1
    assert min(shares(report)) > 0.7 * max(shares(report))


@pytest.mark.parametrize("planes", [1, 4])
def test_a_flow_that_is_limited_to_a_trickle_does_not_time_out(tmp_path, planes):
    trickle = job("incast", hosts=0, target=4, size="40KB", rate_limit="30K")
    result = run_fabric(tmp_path, trickle, planes=planes, congestion="rtt-ecn")["jobs"]["j"]
    assert (result["bytes"], result["timeouts"], result["resent_packets"]) == (40000, 0, 0)


@pytest.mark.parametrize("congestion", CONTROLS)
def test_each_control_spares_a_bystander_the_pauses_of_an_incast(tmp_path, congestion):
    def run(control):
        return run_fabric(
            tmp_path,
            job("incast", "crowd", hosts="4-6", target=0, size="1GB", repeat="background"),
            job("incast", hosts=7, target=1, size="24MB", start="1ms"),
            section("switch", buffer="24MiB"),
            congestion=control,
        )

    controlled, uncontrolled = run(congestion), run("none")
    assert controlled["drops"] == uncontrolled["drops"] == {}
    assert shares(uncontrolled)[0] < 0.5 and total(uncontrolled, "pfc_sent") > 0
    assert shares(controlled)[0] > 0.85


@pytest.mark.parametrize(("width", "cut"), [(10, 1), (8, 3)])
def test_rtt_ecn_gets_what_is_left_of_the_uplinks(tmp_path, width, cut):
    cuts = [
        section(f"event e{n}", at="0us", link=f"leaf0 spine{n}", action="down") for n in range(cut)
    ]
    shift = job("shift", offset=width, size="16MB")
    shape = {"spines": width, "hosts_per_leaf": width}
    report = run_fabric(tmp_path, shift, *cuts, congestion="rtt-ecn", **shape)
    assert 1 - cut / width - 0.05 < min(shares(report)) < 1 - cut / width


def test_a_latecomer_gets_its_share(tmp_path):
    report = run_fabric(
        tmp_path,
        job("incast", "early", hosts="4-6", target=0, size="1GB", repeat="background"),
        job("incast", hosts=7, target=0, size="16MB", start="500us"),
        congestion="rtt-ecn",
    )
    assert shares(report)[0] == pytest.approx(1 / 4, rel=0.1)


@pytest.mark.parametrize("links", [2, 3])
def test_a_flow_over_several_full_links_is_not_starved(tmp_path, links):
    """Each link has one other flow, so proportional fairness gives it 1 / (links + 1)."""
    graph, others = f"host0 s0\nhost1 s{links}\n", []
    for n in range(links):
        source, target = 2 * n + 2, 2 * n + 3
        graph += f"s{n} s{n + 1}\nhost{source} s{n}\nhost{target} s{n + 1}\n"
        others += job(
            "incast", f"other{n}", hosts=source, target=target, size="1GB", repeat="background"
        )
    long = job("incast", hosts=0, target=1, size="6MB", start="200us")
    report = run_fabric(tmp_path, long, *others, graph=graph, congestion="rtt-ecn")
    assert 0.7 / (links + 1) < shares(report)[0] < 1 / 2


@pytest.mark.parametrize("congestion", ["rtt-ecn", "none"])
@pytest.mark.parametrize("notifications", ["off", "on"])
def test_adaptive_routing_fills_paths_that_narrow_further_on(tmp_path, congestion, notifications):
    graph = "host0 a\nhost1 b\na x\nx b speed=50G\na y speed=200G\ny b\n"
    flow = job("incast", hosts=0, target=1, size="24MB")
    keys = {"congestion": congestion, "notifications": notifications}
    report = run_fabric(tmp_path, flow, graph=graph, **keys)
    assert 0.9 < shares(report)[0] / ((50 + 200) / 400) < 1


@pytest.mark.parametrize(("balance", "planes_worth"), [("adaptive", 3.5), ("oblivious", 4 * 0.5)])
def test_a_slow_plane_holds_back_the_others_only_if_spraying_is_oblivious(
    tmp_path, balance, planes_worth
):
    report = run_fabric(
        tmp_path,
        job("shift", offset=4, size="64MB"),
        section("event slow", at="0us", plane=2, share="100%", action="speed", speed="50%"),
        section("host", plane_balance=balance),
        congestion="rtt-ecn",
        planes=4,
        speed="100G",
    )
    expected_gbps = planes_worth * GOODPUT_GBPS / 4
    assert report["jobs"]["j"]["flow_gbps"]["mean"] == pytest.approx(expected_gbps, rel=0.05)


@pytest.mark.parametrize("balance", ["adaptive", "hash"])
@pytest.mark.parametrize("congestion", [*CONTROLS, "none"])
def test_every_byte_crosses_a_link_with_bit_errors(tmp_path, balance, congestion):
    report = run_fabric(
        tmp_path,
        job("shift", offset=4, size="2MB"),
        section("event noise", at="0us", node="leaf0", action="errors", bit_error_rate="1e-7"),
        section("host", ack_timeout="1ms"),
        balance=balance,
        congestion=congestion,
    )
    result = report["jobs"]["j"]
    assert report["packets"]["dropped"] > 0 and result["bytes"] == 8 * 2 * MB
    assert result["resent_packets"] > 0
    if balance == "adaptive":  # which repairs only what was lost, but for a lost answer's sake
        assert result["resent_packets"] < 3 * report["packets"]["dropped"]


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_flow_whose_own_leaf_loses_a_link_does_not_wait_for_routes(tmp_path, seed):
    """The far leaf goes on sending some of the answers to that link, until `convergence`."""
    report = run_fabric(
        tmp_path,
        job("incast", hosts=0, target=4, size="20MB"),
        section("event cut", at="50us", link="leaf0 spine0", action="down"),
        congestion="rtt-ecn",
        spines=2,
        convergence="10ms",
        seed=seed,
    )
    assert report["jobs"]["j"]["completion_us"] < 5000
