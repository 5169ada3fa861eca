"""swctl import nvue: what each command becomes, and what the result does to packets."""

import json
import re

import pytest
from frames import ethernet
from generate import ROUTER_MAC, host_mac
from importing import VERDICTS, expand, import_switch, refusal
from replaying import frame_to, replay, stream

# swpN has the host that generate.routed() sends from.
ROUTER = [
    f"system global system-mac {ROUTER_MAC}",
    "interface swp1-4 link speed 100G",
    *(f"interface swp{n} ip address 10.0.{n}.1/24" for n in range(1, 5)),
    *(f"interface swp{n} neighbor ipv4 10.0.{n}.2 lladdr {host_mac(n)}" for n in range(1, 5)),
]


def script(*settings):
    return "".join(f"{line if line.startswith('nv ') else 'nv set ' + line}\n" for line in settings)


def nvue(folder, *settings, unsupported=()):
    """Each command must be in the report once, and only those named be unsupported."""
    result = import_switch(folder, "nvue", script(*settings))
    lines = [note["line"] for verdict in VERDICTS for note in result.report[verdict]]
    assert sorted(lines) == list(range(1, len(settings) + 1))
    assert result.items("unsupported") == script(*unsupported).splitlines()
    return result


def incast(folder, result, dscp=26):
    inputs = {f"swp{n}": stream(n, 3, 1500, 1000, dscp=dscp) for n in (1, 2)}
    return replay(folder, result.config, inputs, "--set", "switch buffer=4MB")


def test_roce_is_lossless_and_marks(tmp_path):
    run = incast(tmp_path, nvue(tmp_path, *ROUTER, "qos roce"))
    assert run.drops == {} and run.ports["swp1"]["priorities"][3]["xoff_sent"] > 0
    assert run.ports["swp3"]["queues"][3]["ecn_marked"] > 0


@pytest.mark.parametrize(
    "settings, queue",
    [
        (["qos roce mode lossy", "qos roce"], 3),
        (
            [
                "qos roce",
                "nv unset qos roce",
                "qos advance-buffer-config default-global egress-lossy-buffer traffic-class 0"
                " shared-alpha alpha_1_2",
            ],
            0,
        ),
    ],
)
def test_without_pfc_an_incast_drops(tmp_path, settings, queue):
    run = incast(tmp_path, nvue(tmp_path, *ROUTER, *settings))
    assert set(run.drops) == {"tail_drop"} and run.ports["swp1"]["pfc_sent"] == 0
    assert run.ports["swp3"]["queues"][queue]["ecn_marked"] > 0


def test_roce_on_another_priority(tmp_path):
    result = nvue(
        tmp_path,
        *ROUTER,
        "qos roce enable on",
        "qos pfc default-global switch-priority 2",
        "qos egress-queue-mapping default-global switch-priority 2 traffic-class 3",
        "qos egress-queue-mapping default-global switch-priority 3 traffic-class 0",
        "qos mapping default-global dscp 26,40-41 switch-priority 2",
    )
    assert result.items("warnings") == []
    assert result.keys("priority", "2")["dscp"] == "16-23, 26, 40-41"
    run = incast(tmp_path, result)
    paused = [own["priority"] for own in run.ports["swp1"]["priorities"] if own["xoff_sent"]]
    assert (
        run.drops == {} and paused == [2] and run.ports["swp3"]["queues"][3]["tx_packets"] == 3000
    )


@pytest.mark.parametrize(
    "settings, shares",
    [
        (["qos roce mode lossless-single-ipool"], {"ingress": 100, "egress": 100}),
        (
            [
                "qos roce",
                "qos traffic-pool default-lossy memory-percent 40",
                "qos traffic-pool roce-lossless memory-percent 60",
            ],
            {"ingress": 40, "egress": 40, "roce-ingress": 60},
        ),
        (
            [
                "qos pfc default-global switch-priority 0,5",
                "qos traffic-pool default-lossy memory-percent 50",
                "qos traffic-pool default-lossless memory-percent 30",
                "qos traffic-pool mc-lossy memory-percent 20",
                "qos traffic-pool mc-lossy switch-priority 1",
            ],
            {
                "ingress": 50,
                "egress": 50,
                "lossless-ingress": 30,
                "mc-ingress": 20,
                "mc-egress": 20,
            },
        ),
    ],
)
def test_pools(tmp_path, settings, shares):
    result = nvue(tmp_path, *ROUTER, *settings)
    shared_bytes = result.design["buffer"]["shared_bytes"]
    pools = {
        name: round(100 * size / shared_bytes)
        for name, size in result.pools().items()
        if size <= shared_bytes
    }
    assert pools == shares and result.items("warnings") == []


def test_pfc_pause_and_watchdog(tmp_path):
    one_way = "qos link-pause old rx disable"
    result = nvue(
        tmp_path,
        *ROUTER,
        "qos pfc mine switch-priority 3",
        "qos pfc mine port-buffer 192000",
        "qos pfc mine xoff-threshold 19200",
        "qos pfc mine xon-threshold 1920",
        "qos pfc mine cable-length 50",
        "qos pfc spare switch-priority 5",
        "qos traffic-pool roce-lossy memory-percent 10",
        one_way,
        "interface swp1-2 qos pfc profile mine",
        "interface swp3 qos link-pause profile old",
        "interface swp1-2 qos pfc-watchdog",
        "interface swp2 qos pfc-watchdog state disable",
        "qos pfc-watchdog polling-interval 200",
        unsupported=[one_way],
    )
    (row,) = [row for row in result.design["headroom"] if "swp1" in row["ports"]]
    sizes = [row[f"{name}_bytes"] for name in ("headroom", "xoff_threshold", "xon_threshold")]
    assert (row["group"], row["cable_mm"], sizes) == (3, 50000, [192000, 19200, 19200 - 1920])
    assert [result.keys("port", f"swp{n}").get("flow_control") for n in (2, 3, 4)] == [
        None,
        "pause",
        "off",
    ]
    assert result.keys("watchdog", "swp1") == {"detect": "600ms", "restore": "200ms"}
    assert result.keys("watchdog", "swp2") == {}
    assert result.verdict_of("nv set qos pfc spare switch-priority 5") == "ignored"


def test_profiles_are_for_their_ports(tmp_path):
    odd_map = "qos mapping odd dscp 1 switch-priority 7"
    result = nvue(
        tmp_path,
        *ROUTER,
        "qos egress-scheduler mine traffic-class 2,5 bw-percent 30",
        "qos egress-scheduler mine traffic-class 6 mode strict",
        "qos congestion-control mine traffic-class 1-2 min-threshold 40000",
        "qos congestion-control mine traffic-class 2 red enable",
        "qos congestion-control mine traffic-class 2 ecn disable",
        "qos mapping default-global trust l3",
        "qos mapping fixed trust port",
        "qos mapping fixed port-default-sp 4",
        "qos mapping odd trust both",
        odd_map,
        "interface swp1 qos egress-scheduler profile mine",
        "interface swp1 qos congestion-control profile mine",
        "interface swp1 qos mapping profile fixed",
        "interface swp2 qos mapping profile odd",
        unsupported=[odd_map],
    )
    own = [result.keys("queue", "swp1", str(n)) for n in range(8)]
    assert own[0] == {"weight": "1"} and own[6] == {"strict": "on"}
    assert (own[1]["ecn_min"], own[1]["ecn_max"]) == ("40KB", "1.5MB")
    assert own[2].items() >= {("weight", "30"), ("ecn", "off"), ("wred_min", "40KB")}
    assert result.keys("queue", "swp2", "0") == {"weight": "12", "ecn": "on"}
    assert result.keys("queue", "swp2", "1") == {"weight": "13"}
    run = replay(tmp_path, result.config, {f"swp{n}": [frame_to(n, 3, dscp=48)] for n in (1, 4)})
    assert [queue["queue"] for queue in run.ports["swp3"]["queues"] if queue["tx_packets"]] == [
        4,
        6,
    ]


@pytest.mark.parametrize(
    "settings, port_count",
    [
        (
            [
                "router adaptive-routing enable on",
                "interface swp3-4 router adaptive-routing enable on",
            ],
            2,
        ),
        (["interface swp3-4 router adaptive-routing state enabled"], 2),
        (
            [
                "router adaptive-routing enable off",
                "interface swp3-4 router adaptive-routing enable on",
            ],
            1,
        ),
        (
            [
                "router adaptive-routing enable on",
                "interface swp3 router adaptive-routing enable on",
            ],
            1,
        ),
    ],
)
def test_adaptive_routing_sprays_one_flow(tmp_path, settings, port_count):
    routes = [
        f"vrf default router static 10.9.0.0/16 via 10.0.{n}.2 type ipv4-address" for n in (3, 4)
    ]
    result = nvue(tmp_path, *ROUTER, "qos roce", *routes, *settings)
    frames = {"swp1": stream(1, "10.9.0.1", 200, 1000)}
    run = replay(tmp_path, result.config, frames, "--set", "route 10.9.0.0/16 eligible=roce")
    assert sum(own["tx_packets"] > 0 for own in run.ports.values()) == port_count


def test_routes(tmp_path):
    static = "vrf default router static"
    left_out = [
        f"{static} 10.7.0.0/16 distance 200 via 10.0.2.2",
        f"{static} 10.8.0.0/16 via 192.0.2.1",
        f"{static} 10.8.0.0/16 via 192.0.2.1 type ipv4-address",
        f"{static} 10.9.0.0/16 via swp1",
        "vrf red router static 10.9.0.0/16 via 10.0.1.2",
    ]
    result = nvue(
        tmp_path,
        *ROUTER,
        "interface swp1 ipv6 address fe80::1/64",
        f"{static} ::/0 via fe80::2 interface swp1",
        f"{static} 10.6.0.0/16 via blackhole",
        f"{static} 10.7.0.0/16 via 10.0.1.2",
        *left_out,
        unsupported=left_out,
    )
    assert dict(re.findall(r"\[route (.*)\]\nvia = (.*)", result.config)) == {
        "::/0": "fe80::2%swp1",
        "10.6.0.0/16": "blackhole",
        "10.7.0.0/16": "10.0.1.2",
    }


def test_bridge(tmp_path):
    left_out = [
        "interface bond1 bond member swp5-6",
        "interface swp7 bridge domain other access 10",
    ]
    result = nvue(
        tmp_path,
        "bridge domain br_default vlan 10,20-21",
        "interface swp1-3,bond1 bridge domain br_default",
        "interface swp1,bond1 bridge domain br_default access 10",
        "interface swp3 bridge domain br_default vlan 20",
        "interface swp4 link state up",
        "interface vlan10 ip address 10.0.10.1/24",
        "interface vlan10 link mtu 1500",
        *left_out,
        unsupported=left_out,
    )
    assert result.keys("vlan", "10") == {"address": "10.0.10.1/24", "mtu": "1500"}
    assert result.keys("port", "swp2")["tagged_vlans"] == "10, 20-21"
    assert result.keys("switch") == {"mac_ageing": "1800s"}
    frame = ethernet(host_mac(1), "ff:ff:ff:ff:ff:ff", 0x88B5, bytes(100))
    run = replay(tmp_path, result.config, {"swp1": [frame], "swp4": [frame]})
    sent = {port: own["tx_bytes"] for port, own in run.ports.items() if own["tx_bytes"]}
    assert sent == {"swp2": len(frame) + 4, "swp5": len(frame)}


@pytest.mark.parametrize(
    "words, names",
    [
        ("swp9-11,2,4-5", "2 4 5 9 10 11"),
        ("swp1-swp2,7,SWP8", "1 2 7 8"),
        ("swp1-2s0-1", "1s0 1s1 2s0 2s1"),
        ("swp1s0-1,3,2s2,swp3", "1s0 1s1 1s3 2s2 3"),
        ("swp1-2 link breakout 2x50G", "1s0 1s1 2s0 2s1"),
        ("swp1 link breakout 1x", "1"),
    ],
)
def test_ranges_and_breakouts(tmp_path, words, names):
    header = re.search(r"\[port (.*)\]", nvue(tmp_path, f"interface {words}").config)[1]
    assert list(expand(header)) == [f"swp{name}" for name in names.split()]


def test_a_port_without_a_speed_goes_by_its_lanes(tmp_path):
    result = nvue(
        tmp_path,
        "interface swp1 link breakout 2x lanes-per-port 4",
        "interface swp1s1 link speed 200G",
    )
    assert [result.keys("port", f"swp1s{n}")["speed"] for n in (0, 1)] == ["400G", "200G"]
    assert result.items("warnings") == ["swp1s0"]


def test_later_commands_replace_and_remove(tmp_path):
    gone = [
        "interface swp1 link mtu 1500",
        "interface swp1 link mtu 2000",
        "router bgp enable on",
        "interface swp9",
    ]
    result = nvue(
        tmp_path,
        *gone,
        "interface swp1-2 link speed 25G",
        "interface swp2 link speed 50G",
        "interface swp1 ip address 10.0.0.1/24",
        "interface swp1 ip address 10.0.1.1/24",
        "nv unset interface swp1 link mtu 2000",
        "nv unset interface swp1-2 ip address 10.0.0.1/24",
        "nv unset interface swp9",
        "nv unset router",
        "nv config apply -y",
        "interface swp8",
        "nv config detach",
    )
    assert result.design["port_count"] == 2
    assert result.keys("port", "swp1") == {"speed": "25G", "trust": "pcp", "address": "10.0.1.1/24"}
    assert result.keys("port", "swp2")["speed"] == "50G"
    assert {result.verdict_of(f"nv set {setting}") for setting in [*gone, "interface swp8"]} == {
        "ignored"
    }


def test_a_pasted_session_gives_what_a_clean_script_does(tmp_path):
    clean = nvue(
        tmp_path,
        "interface swp1-2 link speed 25G",
        "interface swp1 link mtu 1500",
        "qos roce",
        "system hostname a",
    )
    pasted = (
        "cumulus@leaf01:mgmt:~$ nv set system message pre-login 'It'\"'\"'s\n"
        "nv set interface swp9\n'\n"
        "cumulus@leaf01:mgmt:~$ nv set interface swp1-2 \\\n  link speed 25G  # it's a comment\n"
        "\x1b]0;title\a\x1b[01;32mcumulus@leaf01\x1b[00m:~$ nv config apply\n"
        "applied [rev_id: 2]; that's all\n"
        "root@leaf01:~#nv set interface 'swp1' link\u00a0mtu \"1500\""
        " && NV SET QOS ROCE; nv config save\n"
        "\t$ sudo nv set system hostname a\n"
        "# nv set interface swp8\n"
        "nv set interface swp$n\n"
        "net add interface swp7\n"
        "nv set system aaa user me password hush"
    )
    for content in (pasted, pasted.replace("\n", "\r\n").encode("utf-16")):
        result = import_switch(tmp_path, "nvue", content)
        assert result.config == clean.config
        lines = {verdict: [note["line"] for note in result.report[verdict]] for verdict in VERDICTS}
        assert lines == {
            "applied": [4, 8, 8, 9],
            "ignored": [1, 6, 7, 8, 10, 13],
            "unsupported": [11, 12],
        }
        assert "hush" not in json.dumps(result.report)


def test_commands_for_two_switches_earn_a_warning(tmp_path):
    text = "".join(f"me@leaf{n}:~$ nv set interface swp1 link speed 1G\n" for n in (1, 2))
    assert import_switch(tmp_path, "nvue", text).items("warnings") == ["leaf1, leaf2"]


@pytest.mark.parametrize(
    "text, message",
    [
        (script("qos roce"), "no command makes a port"),
        ("- set:\n    interface:", "input0:1: this is NVUE's YAML"),
        (script("interface swp1", "interface swp1 link mtu"), "input0:2: mtu needs a value"),
        (
            script("interface swp1 link mtu jumbo"),
            "mtu is 'jumbo'; expected a whole number from 68",
        ),
        (script("interface swp1 link mtu 9 KB"), "'KB' follows the value of mtu"),
        (script("interface swp1 link speed 100"), "input0:1: speed '100'"),
        (script("interface swp1", "qos roce mode losless"), "expected lossless, lossy or"),
        (script("interface swp4-1"), "the range swp4-1 must rise"),
        (script("interface a1-100b1-100"), "at most 4096 names"),
        (
            script("interface swp1-1000 bridge domain b vlan 1-4000") * 3,
            "input0:3: with their ranges",
        ),
        (script("interface swp1-1025"), "one port too many"),
        (script("interface swp1 description 'a"), "input0:1: the closing ' is missing"),
        (script("interface swp1" + " a" * 61), "at most 64 words"),
        (script("interface swp1 " + "a" * 65536), "and 65536 bytes"),
        (
            script(
                "interface swp1", "qos roce", "qos traffic-pool roce-lossless memory-percent 60"
            ),
            "input0:3: the ingress pools are too large",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_refusals(tmp_path, text, message):
    assert message in refusal(tmp_path, "nvue", text)


def test_a_member_that_is_up_stands_for_its_bond(tmp_path):
    commands = """nv set interface swp1 link state down
nv set interface bond1 bond member swp1-3
nv set interface bond1 ip address 10.0.1.1/24
"""
    result = import_switch(tmp_path, "nvue", commands)
    assert result.keys("port", "swp2")["address"] == "10.0.1.1/24"
