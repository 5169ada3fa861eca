"""swctl import sonic: what each table becomes, and what the result does to packets."""

import json

import pytest
from frames import ethernet
from generate import ROUTER_MAC, host_mac
from importing import VERDICTS, import_switch, refusal
from replaying import frame_to, replay, stream

PORTS = ["Ethernet0", "Ethernet4", "Ethernet8", "Ethernet12"]
IDENTITY = {str(n): str(n) for n in range(8)}
CELL_BYTES = 144  # of an SN4700

# The Nth port has the host that generate.routed() sends from.
ROUTER = {
    "DEVICE_METADATA": {
        "localhost": {"hostname": "tor1", "mac": ROUTER_MAC, "hwsku": "ACS-MSN4700"}
    },
    "PORT": {port: {"speed": "100000", "lanes": "0,1", "admin_status": "up"} for port in PORTS},
    "INTERFACE": {f"{port}|10.0.{n}.1/24": {} for n, port in enumerate(PORTS, 1)},
    "NEIGH": {f"{port}|10.0.{n}.2": {"neigh": host_mac(n)} for n, port in enumerate(PORTS, 1)},
}
PORT_MAPS = {
    "dscp_to_tc_map": "[DSCP_TO_TC_MAP|m]",
    "tc_to_queue_map": "m",
    "tc_to_pg_map": "m",
    "pfc_enable": "3,4",
}
QOS = {
    "CABLE_LENGTH": {"c": dict.fromkeys(PORTS, "40m")},
    "DSCP_TO_TC_MAP": {"m": {"3": "3", "4": "4", "26": "1"}},
    "TC_TO_QUEUE_MAP": {"m": IDENTITY},
    "TC_TO_PRIORITY_GROUP_MAP": {"m": {"3": "3", "4": "4"}},
    "PORT_QOS_MAP": dict.fromkeys(PORTS, PORT_MAPS),
    "BUFFER_POOL": {
        "in": {"type": "ingress", "mode": "dynamic", "size": "1440000"},
        "lossy": {"type": "egress", "mode": "dynamic", "size": "720000"},
        "whole": {"type": "egress", "mode": "dynamic", "size": "60817392"},
    },
    "BUFFER_PROFILE": {
        "pg": {
            "pool": "[BUFFER_POOL|in]",
            "size": "144000",
            "xon": "14400",
            "xoff": "129600",
            "dynamic_th": "-2",
        },
        "pg0": {"pool": "in", "size": "0", "dynamic_th": "7"},
        "q": {"pool": "lossy", "size": "0", "dynamic_th": "0"},
        "q3": {"pool": "whole", "size": "0", "dynamic_th": "7"},
    },
    "BUFFER_PG": {
        f"{','.join(PORTS)}|{n}": {"profile": p} for n, p in [("0", "pg0"), ("3-4", "pg")]
    },
    "BUFFER_QUEUE": {
        f"{p}|{n}": {"profile": q} for p in PORTS for n, q in [("0-2", "q"), ("3-4", "q3")]
    },
}
MAPS = {table: rows for table, rows in QOS.items() if not table.startswith("BUFFER")}


def sonic(folder, *documents):
    return import_switch(folder, "sonic", *documents)


def incast(folder, result, dscp):
    inputs = {PORTS[n]: stream(n + 1, 3, 1500, 1000, dscp=dscp) for n in (0, 1)}
    return replay(folder, result.config, inputs)


def test_a_lossless_class_pauses_at_the_profiles_threshold(tmp_path):
    result = sonic(tmp_path, ROUTER, QOS)
    assert result.items("unsupported") == result.items("warnings") == []
    assert result.pools() == {"in": 1440000, "lossy": 720000, "whole": 60817392}
    run = incast(tmp_path, result, dscp=3)
    group = run.ports["Ethernet0"]["priority_groups"][3]
    assert run.drops == {} and run.ports["Ethernet0"]["pfc_sent"] > 0
    assert (group["headroom_bytes"], group["xoff_threshold_bytes"]) == (144000, 144000 - 129600)
    # Two groups of alpha 1/4 settle at a sixth of the pool each.
    assert group["peak_bytes"] - group["headroom_peak_bytes"] == pytest.approx(
        1440000 / 6, rel=0.05
    )


def test_a_lossy_class_drops_at_the_profiles_threshold(tmp_path):
    run = incast(tmp_path, sonic(tmp_path, ROUTER, QOS), dscp=26)
    assert set(run.drops) == {"tail_drop"} and run.ports["Ethernet0"]["pfc_sent"] == 0
    queue = run.ports["Ethernet8"]["queues"][1]
    assert queue["peak_bytes"] == pytest.approx(720000 / 2, abs=8 * CELL_BYTES)


def test_schedulers_wred_and_watchdog(tmp_path):
    tables = {
        "SCHEDULER": {
            "a": {"type": "DWRR", "weight": "14", "pir": "1000"},
            "b": {"type": "STRICT"},
            "spare": {},
        },
        "WRED_PROFILE": {
            "w": {
                "ecn": "ecn_all",
                "green_min_threshold": "2000",
                "green_max_threshold": "9000",
                "green_drop_probability": "5",
                "red_min_threshold": "1",
            }
        },
        "QUEUE": {
            "Ethernet8|3-4": {"scheduler": "a", "wred_profile": "w"},
            "Ethernet8|6": {"scheduler": "b"},
        },
        "PFC_WD": {
            "GLOBAL": {"POLL_INTERVAL": "200"},
            "Ethernet8": {"action": "alert", "detection_time": "400", "restoration_time": "600"},
        },
    }
    result = sonic(tmp_path, ROUTER, QOS, tables)
    marking = {"weight": "14", "ecn_min": "2KB", "ecn_max": "9KB", "ecn_probability": "5%"}
    assert result.keys("queue", "Ethernet8", "4").items() >= marking.items()
    assert "wred_min" not in result.config
    assert result.keys("queue", "Ethernet8", "6")["strict"] == "on"
    assert result.keys("queue", "Ethernet8", "0")["weight"] == "1"
    assert result.keys("watchdog", "Ethernet8") == {
        "detect": "400ms",
        "restore": "600ms",
        "action": "alert",
    }
    assert result.keys("watchdog", "Ethernet0") == {}
    assert result.items("unsupported") == ["SCHEDULER|a pir=1000"]
    assert {"SCHEDULER|spare", "WRED_PROFILE|w red_min_threshold=1"} <= set(result.items("ignored"))
    assert incast(tmp_path, result, dscp=3).ports["Ethernet8"]["ecn_marked"] > 2500


@pytest.mark.parametrize(
    "profile, keys",
    [
        ({"dynamic_th": "-8"}, {"alpha": "0"}),
        ({"dynamic_th": "-7"}, {"alpha": "1/128"}),
        ({"dynamic_th": 6, "size": 1518}, {"alpha": "64", "reserve": "1518B"}),
        ({"static_th": "5000"}, {"limit": "5KB"}),
        ({"static_th": "0"}, {"alpha": "inf"}),
    ],
)
def test_thresholds(tmp_path, profile, keys):
    tables = {
        "BUFFER_PROFILE|p": {"pool": "lossy", **profile},
        "BUFFER_PORT_EGRESS_PROFILE_LIST|Ethernet4": {"profile_list": ["q3", "p"]},
    }
    assert sonic(tmp_path, ROUTER, QOS, tables).keys("port-pool", "Ethernet4", "lossy") == keys


def test_shared_headroom_becomes_each_groups_own_and_the_buffer_grows(tmp_path):
    tables = {
        "BUFFER_POOL|in": {"xoff": "200000", "size": "60480000"},
        "BUFFER_PROFILE|pg": {"size": "14400"},
    }
    result = sonic(tmp_path, ROUTER, QOS, tables)
    assert result.items("unsupported") == ["BUFFER_POOL|in xoff=200000"]
    assert result.design["buffer"]["size_bytes"] == 60480000 + 4 * 2 * (14400 + 129600)
    assert "need a buffer of 61.6MB" in result.report["warnings"][0]["detail"]


def test_another_chips_buffer_is_what_its_pools_need(tmp_path):
    tables = {
        "DEVICE_METADATA|localhost": {"hwsku": "Other-32"},
        "VLAN|Vlan7": {},
        "VLAN_INTERFACE|Vlan7|10.7.0.1/24": {},
    }
    result = sonic(tmp_path, ROUTER, QOS, tables)
    assert result.design["buffer"]["size_bytes"] == 1440000 + 4 * 2 * 144000
    assert result.items("unsupported") == ["DEVICE_METADATA|localhost hwsku=Other-32"]


def test_the_dynamic_model_has_sonics_own_headroom(tmp_path):
    tables = {
        "DEVICE_METADATA|localhost": {"hwsku": "ACS-SN5600"},
        "BUFFER_POOL": {"ingress_lossless_pool": {"type": "ingress", "mode": "dynamic"}},
        "BUFFER_PG": {f"{port}|3-4": {"profile": "NULL"} for port in PORTS},
        "DEFAULT_LOSSLESS_BUFFER_PARAMETER|d": {"default_dynamic_th": "1"},
    }
    result = sonic(tmp_path, ROUTER, MAPS, tables)
    # An SN5600's published profile for 100G and 40 m, in whole cells.
    assert {row["headroom_bytes"] for row in result.design["headroom"]} == {-(-146432 // 192) * 192}
    assert result.keys("priority-group", "Ethernet0", "3")["alpha"] == "2"
    assert result.pools()["ingress_lossless_pool"] == result.design["buffer"]["shared_bytes"]


TWO_POOLS = {
    "BUFFER_POOL": {
        "ingress_lossless_pool": {"type": "ingress"},
        "ingress_lossy_pool": {"type": "ingress"},
        "egress_lossy_pool": {"type": "egress"},
    },
    "BUFFER_PROFILE": {
        "pg0": {"pool": "ingress_lossy_pool", "dynamic_th": "3"},
        "q": {"pool": "egress_lossy_pool", "dynamic_th": "7"},
    },
    "BUFFER_PG": {f"{','.join(PORTS)}|0": {"profile": "pg0"}},
    "BUFFER_QUEUE": {f"{','.join(PORTS)}|0-7": {"profile": "q"}},
}


def test_lossless_groups_that_sonic_would_add_itself(tmp_path):
    result = sonic(tmp_path, ROUTER, MAPS, TWO_POOLS)
    own = {"pool": "ingress_lossless_pool", "alpha": "1"}
    assert [result.keys("priority-group", "Ethernet4", n) for n in "34"] == [own, own]
    assert any("pg_profile_lookup.ini" in note["detail"] for note in result.report["warnings"])
    run = incast(tmp_path, result, dscp=3)
    assert run.drops == {} and run.ports["Ethernet0"]["priority_groups"][3]["pool"] == own["pool"]


def test_beside_two_ingress_pools_without_a_size_each_such_pool_has_half(tmp_path):
    result = sonic(tmp_path, ROUTER, MAPS, TWO_POOLS)
    half = pytest.approx(result.design["buffer"]["shared_bytes"] / 2, abs=CELL_BYTES)
    assert result.pools() == dict.fromkeys(TWO_POOLS["BUFFER_POOL"], half)


@pytest.mark.parametrize(
    "fields, alpha", [({}, "2"), ({"dynamic_th": "-1", "size": "9", "xoff": "9"}, "1/2")]
)
def test_a_profile_may_leave_its_headroom_to_sonic(tmp_path, fields, alpha):
    tables = {
        "BUFFER_PROFILE|own": {"headroom_type": "dynamic", **fields},
        "BUFFER_PG": {f"{port}|3-4": {"profile": "own"} for port in PORTS},
        "DEFAULT_LOSSLESS_BUFFER_PARAMETER|d": {"default_dynamic_th": "1"},
    }
    result = sonic(tmp_path, ROUTER, MAPS, TWO_POOLS, tables)
    assert result.items("unsupported") == []
    keys = result.keys("priority-group", "Ethernet0", "3")
    assert keys == {"pool": "ingress_lossless_pool", "alpha": alpha}


def test_the_global_row_has_only_a_dscp_map(tmp_path):
    tables = {
        "DSCP_TO_TC_MAP|m": {"26": "3"},
        "TC_TO_QUEUE_MAP|m": {"3": "5"},
        "PORT_QOS_MAP|global": {"dscp_to_tc_map": "m", "tc_to_queue_map": "m"},
    }
    result = sonic(tmp_path, ROUTER, tables)
    assert result.keys("priority", "3") == {"dscp": "26", "queue": "0"}
    assert result.verdict_of("PORT_QOS_MAP|global tc_to_queue_map=m") == "ignored"


def test_a_scheduler_without_a_type_counts_packets(tmp_path):
    tables = {"SCHEDULER|s": {"weight": "5"}, "QUEUE|Ethernet0|1": {"scheduler": "s"}}
    assert sonic(tmp_path, ROUTER, tables).items("unsupported") == ["SCHEDULER|s weight=5"]


def test_a_port_channel_has_its_own_defaults_and_a_member_that_is_up(tmp_path):
    tables = {
        "PORT": {"a1": {}} | {name: {"admin_status": "up", "mtu": "1500"} for name in ("a2", "a3")},
        "PORTCHANNEL": {
            "PortChannel1": {"admin_status": "up", "members": ["a1", "a2"]},
            "PortChannel2": {"members": ["a3"]},
        },
        "PORTCHANNEL_INTERFACE|PortChannel1|10.0.1.1/24": {},
    }
    result = sonic(tmp_path, tables)
    assert result.keys("port", "a2").items() >= {("address", "10.0.1.1/24"), ("mtu", "9100")}
    assert [result.keys("port", port).get("enabled") for port in ("a2", "a3")] == [None, "off"]


def test_next_hops_that_lead_nowhere(tmp_path):
    routes = {
        "10.8.0.0/16": {"nexthop": "10.0.2.2", "distance": "255"},
        "10.9.0.0/16": {"nexthop": "PortChannel1"},
    }
    result = sonic(tmp_path, ROUTER, {"STATIC_ROUTE": routes})
    assert "[route" not in result.config
    verdicts = [result.verdict_of(f"STATIC_ROUTE|{prefix}") for prefix in routes]
    assert verdicts == ["ignored", "unsupported"]


def test_the_commonest_map_wins(tmp_path):
    odd = {
        "DSCP_TO_TC_MAP|odd": {"26": "3"},
        "PORT_QOS_MAP|Ethernet0": {"dscp_to_tc_map": "odd", "pfc_enable": "3"},
        "PORT_QOS_MAP|Ethernet12": {"dscp_to_tc_map": "", "pfc_enable": ""},
    }
    result = sonic(tmp_path, ROUTER, QOS, odd)
    assert result.items("unsupported") == [
        "PORT_QOS_MAP|Ethernet0 dscp_to_tc_map=odd",
        "PORT_QOS_MAP|Ethernet0 pfc_enable=3",
    ]
    assert result.keys("priority", "1")["dscp"] == "26"
    assert result.keys("priority", "0")["dscp"] == "0-2, 5-25, 27-63"
    assert result.keys("port", "Ethernet12").items() >= {("trust", "none"), ("flow_control", "off")}


def test_routes(tmp_path):
    routes = {
        "10.8.0.9/16": {"nexthop": "10.0.2.2, 10.0.3.2", "ifname": "Ethernet4,"},
        "default|10.9.0.0/16": {"nexthop": "10.0.2.2,10.0.3.2", "distance": "20,10"},
        "10.10.0.0/16": {"blackhole": "true"},
        "10.11.0.0/16": {"nexthop": "192.0.2.1"},
        "10.12.0.0/16": {"ifname": "Ethernet4"},
        "10.13.0.0/16": {"nexthop": "10.0.2.1"},
        "Vrf1|10.14.0.0/16": {"nexthop": "10.0.2.2"},
        "fd00:9::/48": {"nexthop": "fe80::2", "ifname": "Ethernet4"},
    }
    result = sonic(
        tmp_path, ROUTER, {"STATIC_ROUTE": routes, "INTERFACE|Ethernet4|FD00:2::1/64": {}}
    )
    assert result.items("unsupported") == [
        f"STATIC_ROUTE|{list(routes)[n]}" for n in (1, 3, 4, 5, 6)
    ]
    assert result.keys("route", "10.8.0.0/16") == {"via": "10.0.2.2, 10.0.3.2"}
    assert result.keys("route", "fd00:9::/48") == {"via": "fe80::2%Ethernet4"}
    frames = [frame_to(1, f"10.{n}.0.1") for n in (9, 10, 14)]
    run = replay(tmp_path, result.config, {"Ethernet0": frames})
    assert len(run.sent("Ethernet8")) == 1
    assert run.drops == {"blackhole_route": 1, "ipv4_lpm_miss": 1}


def test_only_members_of_a_vlan_are_bridged(tmp_path):
    names = [f"Eth1/{n}" for n in range(1, 8)]
    tables = {
        "PORT": {name: {"admin_status": "up"} for name in names[:6]} | {names[6]: {}},
        "PORTCHANNEL|PortChannel1": {"mtu": "1500", "admin_status": "up"},
        "PORTCHANNEL_MEMBER": {"PortChannel1|Eth1/4": {}, "PortChannel1|Eth1/3": {}},
        "VLAN|Vlan10": {"vlanid": "10", "members": ["Eth1/1", "Eth1/2", "Eth1/7"]},
        "VLAN_MEMBER|Vlan10|Eth1/2": {"tagging_mode": "tagged"},
        "VLAN_MEMBER|Vlan10|PortChannel1": {"tagging_mode": "untagged"},
    }
    result = sonic(tmp_path, tables)
    assert result.items("unsupported") == ["PORTCHANNEL_MEMBER|PortChannel1|Eth1/4"]
    assert [result.keys("port", port)["mtu"] for port in ("Eth1_1", "Eth1_3")] == ["9100", "1500"]
    frame = ethernet(host_mac(1), "ff:ff:ff:ff:ff:ff", 0x88B5, bytes(100))
    run = replay(tmp_path, result.config, {"Eth1_1": [frame], "Eth1_5": [frame]})
    sent = {port: own["tx_bytes"] for port, own in run.ports.items() if own["tx_bytes"]}
    assert sent == {"Eth1_2": len(frame) + 4, "Eth1_3": len(frame)}


def test_addresses_that_sluice_cannot_have_are_left_out(tmp_path):
    rows = {
        "Ethernet4|10.0.1.130/25": {},
        "Ethernet8|10.5.0.0/24": {},
        "Ethernet12": {"vrf_name": "Vrf1"},
    }
    result = sonic(tmp_path, ROUTER, {"INTERFACE": rows})
    assert set(result.items("unsupported")) == {
        *(f"INTERFACE|{key}" for key in rows),
        "INTERFACE|Ethernet12|10.0.4.1/24",
        "NEIGH|Ethernet12|10.0.4.2",
    }


def flatten(tables):
    return {f"{table}|{key}": row for table, rows in tables.items() for key, row in rows.items()}


def test_every_spelling_gives_one_result(tmp_path):
    nested = ROUTER | QOS
    dump = {
        key: {"ttl": -0.001, "type": "hash", "value": row or {"NULL": "NULL"}}
        for key, row in flatten(nested).items()
    }
    windows = json.dumps(nested, indent=4, sort_keys=True).replace("\n", "\r\n").encode("utf-16")
    expected = sonic(tmp_path, nested)
    for spelling in (flatten(nested), dump, windows, json.dumps(nested)):
        result = sonic(tmp_path, spelling)
        assert result.config == expected.config
        assert sorted(result.items("applied")) == sorted(expected.items("applied"))


def test_every_row_is_reported_at_its_line(tmp_path):
    odd = {
        "SNMP_COMMUNITY": {"hush": {"deep": [{"a": '": '}, "b"]}},
        "NEW_TABLE": {'k"\\': {"x": {"y": 1}}, "scalar": 1},
        "QUEUE": {
            "Ethernet99|3": {},
            "Ethernet0|8-9": {},
            "Ethernet0|1": {"scheduler": "gone", "new": "1"},
        },
    }
    tables = odd | ROUTER | QOS
    result = sonic(tmp_path, tables)
    lines = json.dumps(tables, indent=1).splitlines()
    places = {note["item"]: note["line"] for verdict in VERDICTS for note in result.report[verdict]}
    assert places.pop("SNMP_COMMUNITY") == 2 and "hush" not in json.dumps(result.report)
    for item in set(flatten(tables)) - {"SNMP_COMMUNITY|hush"}:
        assert lines[places.pop(item) - 1].startswith(f"  {json.dumps(item.split('|', 1)[1])}: ")
    assert {item: lines[line - 1].split('"')[1] for item, line in places.items()} == {
        "QUEUE|Ethernet0|1 scheduler=gone": "scheduler",
        "QUEUE|Ethernet0|1 new=1": "new",
    }
    assert len(result.items("unsupported")) == 6


@pytest.mark.parametrize(
    "content, message",
    [
        ('{"PORT": {\n"a": {},\n}}', "input0:3: it is not JSON"),
        ('{"PORT": {"a": {},\n"a": {}}}', "input0:2: duplicate object key"),
        ("[]", "expected an object of tables"),
        ("", "it is not JSON"),
        ("[" * 100000, "maximum parsing depth"),
        ("[" + "0," * 4000000 + "0]", "at most 4000000 JSON values"),
        ({"VLAN": {}}, "there is no row in PORT"),
        ({"asic0": {"PORT": {}}}, "several ASICs"),
        (
            {"PORT|a": {"speed": "100G"}},
            "input0:3: speed of PORT|a is '100G'; expected a whole number",
        ),
        ({"PORT|a": {"admin_status": "on"}}, "is 'on'; expected down or up"),
        ({"PORT|a]": {}}, "input0:2: port 'a]': a name starts"),
        ({"PORT|a/1": {}, "PORT|a_1": {}}, "would have the same name"),
        ({"PORT": {f"p{n}": {} for n in range(1025)}}, "p1024 is one port too many"),
        ({"PORT|a": {str(n): "" for n in range(2049)}}, "at most 2048 fields"),
        ({"PORT|a": {}, "CABLE_LENGTH|c": {"a": "5"}}, "input0:4: the cable of a is '5'"),
        ({"PORT|a": {}, "CABLE_LENGTH|c": {"a": "2000km"}}, "input0:4: cable = 2000km"),
        ({"PORT|a": {}, "QUEUE|a|4-3": {}}, "input0:3: the key '4-3'"),
        ({"PORT|a": {}, "INTERFACE|a|10.0.0.1": {}}, "input0:3: 10.0.0.1 needs a prefix length"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_refusals(tmp_path, content, message):
    assert message in refusal(tmp_path, "sonic", content)
