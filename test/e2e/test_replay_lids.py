"""InfiniBand in virtual time: forwarding, SL-to-VL, partitions, and each reason for a drop."""

from collections import Counter

import pytest
from packets import Route, crc16, datagram, flow_control, invariant_crc, packet
from replaying_infiniband import at_once, gbps, lane_of, psn_of, replay, stream, switch
from support import tshark

GIDS = ("fe80::1", "fe80::2")
GOOD = packet(Route(1, 2), 0, bytes(64))


def resealed(start):
    return bytes(start) + crc16(start)


def changed(at, value, original=GOOD):
    """With a VCRC to match."""
    return resealed(original[:at] + bytes([value]) + original[at + 1 : -2])


def to(dlid, payload=64, **fields):
    return packet(Route(1, dlid, **fields), 0, bytes(payload))


def test_the_builders_agree_with_known_values():
    assert crc16(b"123456789") == (0x0A3D).to_bytes(2, "little")
    # An acknowledgement that a real adapter sent.
    real = bytes.fromhex("0002000400070001 1140ffff0087040800d40a55 1f000001 a8035550 3081")
    assert real[:-6] + invariant_crc(real[:-6]) + crc16(real[:-2]) == real


@pytest.mark.parametrize("gids", [None, GIDS])
def test_a_new_lane_keeps_the_icrc_and_renews_the_vcrc(tmp_path, gids):
    def all_levels(lane_for):
        return [
            packet(Route(1, 2, sl, lane_for(sl), gids=gids), sl, bytes(range(12 * sl)))
            for sl in range(16)
        ]

    more = "[switch]\nicrc_check = on\n[port ib2]\nvls = 15\nsl2vl = 0-7:14, 8-15:3"
    result = replay(tmp_path, switch("NDR", "NDR", more=more), {"ib1": all_levels(lambda _: 3)})
    assert result.packets("ib2") == all_levels(lambda sl: 14 if sl < 8 else 3)
    rows = tshark(
        result.capture("ib2"), "infiniband.lrh.vl", "infiniband.grh.dgid", where="infiniband"
    )
    assert rows == [(f"0x0{lane:x}", gids[1] if gids else "") for lane in [14] * 8 + [3] * 8]


def test_the_lane_can_depend_on_the_port_that_a_packet_came_by(tmp_path):
    inputs = {f"ib{n}": stream(n, 3, 1, start_ns=n * 10**6, sl=9, vl=0) for n in (1, 2)}
    result = replay(tmp_path, switch(*["NDR"] * 3, more="[sl2vl ib2 ib3]\nmap = 9:6"), inputs)
    assert [lane_of(record) for record in result.data("ib3")] == [9 % 8, 6]


def test_multicast_goes_at_the_pace_of_its_slowest_port(tmp_path):
    more = "[lid 0xc001]\nvia = ib1-3\n[port ib3]\nsl2vl = 0:2"
    gids = ("fe80::1", "ff12:401b:ffff::1")
    offered, on_lane_2 = (
        [datagram(Route(1, 0xC001, vl=lane, gids=gids), 0, bytes(952))] * 300 for lane in (0, 2)
    )
    result = replay(
        tmp_path, switch("NDR", "NDR", "SDR", "NDR", more=more), {"ib1": at_once(offered)}
    )
    assert [result.packets(f"ib{n}") for n in range(1, 5)] == [[], offered, on_lane_2, []]
    assert gbps(result.data("ib2")[100:]) == pytest.approx(8, rel=0.01)
    assert result.counters("ib3")["PortMulticastXmitPkts"] == 300
    result.check_all_credit_is_back()


@pytest.mark.parametrize(
    ("sender", "carried", "receiver", "drop"),
    [
        (0x8005, 0x8005, 0x8005, None),
        (0x8005, 0x8005, 0x0005, None),
        (0x0005, 0x0005, 0x8005, None),
        (0x0005, 0x0005, 0x0005, "egress_pkey_violation"),
        (0x8005, 0x8005, 0x8006, "egress_pkey_violation"),
        (0x0005, 0x8005, 0x8005, "ingress_pkey_violation"),
        (0x8006, 0x8005, 0x8005, "ingress_pkey_violation"),
    ],
)
def test_partitions(tmp_path, sender, carried, receiver, drop):
    more = f"[port ib1]\npkeys = {sender:#06x}\n[port ib2]\npkeys = {receiver:#06x}"
    offered = [to(2, pkey=carried), to(2, pkey=carried, gids=GIDS)]
    management = to(2, pkey=0x1234, vl=15)
    result = replay(tmp_path, switch("NDR", "NDR", more=more), {"ib1": [*offered, management]})
    assert result.drops == ({drop: 2} if drop else {})
    assert result.packets("ib2") == ([] if drop else offered) + [management]


def test_adaptive_routing_fills_unequal_ports(tmp_path):
    more = "[lid 9]\nvia = ib2-4\nbalance = adaptive\neligible = marked"
    config = switch("NDR", "HDR", "EDR", "EDR", more=more)
    result = replay(tmp_path, config, {"ib1": stream(1, 9, 2000, 2048, adaptive=True)})
    outs = [result.data(f"ib{n}") for n in (2, 3, 4)]
    assert [len(out) for out in outs] == pytest.approx([1000, 500, 500], rel=0.02)
    assert gbps(sorted(r for out in outs for r in out)) == pytest.approx(400, rel=0.01)
    unmarked = replay(tmp_path, config, {"ib1": stream(1, 9, 100)})
    assert [psn_of(record) for record in unmarked.data("ib2")] == [*range(100)]


def test_adaptive_routing_avoids_a_starved_port(tmp_path):
    more = "[lid 9]\nvia = ib2-3\nbalance = adaptive\neligible = all\n[vl ib2 0]\nreceiver_rate = 0"
    result = replay(tmp_path, switch(*["NDR"] * 3, more=more), {"ib1": stream(1, 9, 500, 4096)})
    # Seven fill the far buffer, and only a packet that waits shows that there is no more credit.
    assert len(result.data("ib2")) == 7
    assert len(result.data("ib3")) >= 500 - 7 - 2
    assert gbps(result.data("ib3")[20:]) == pytest.approx(400, rel=0.01)


DROPS = [
    ("vcrc_error", GOOD[:-1] + bytes([GOOD[-1] ^ 1]), "", "ib1", "PortRcvErrors"),
    ("icrc_error", changed(30, 1), "[switch]\nicrc_check = on", "ib1", "PortRcvErrors"),
    ("lpcrc_error", flow_control(0, 1, 2)[:4] + b"no", "", "ib1", "PortRcvErrors"),
    ("packet_length_error", resealed(GOOD[:-2] + bytes(64)), "", "ib1", "PortMalformedPktErrors"),
    ("packet_length_error", resealed(to(2, 1024)[:100]), "", "ib1", "PortMalformedPktErrors"),
    ("packet_length_error", GOOD[:3], "", "ib1", "PortMalformedPktErrors"),
    ("packet_length_error", to(2, 4400), "", "ib1", "PortMalformedPktErrors"),
    ("link_header_error", changed(0, 1), "", "ib1", "PortMalformedPktErrors"),
    ("vl_unknown", to(2, vl=8), "", "ib1", "PortMalformedPktErrors"),
    ("dlid_unmapped", to(77), "", "ib1", "PortDLIDMappingErrors"),
    ("dlid_unmapped", to(0), "", "ib1", "PortDLIDMappingErrors"),
    ("dlid_unmapped", to(0xC000), "", "ib1", "PortDLIDMappingErrors"),
    ("dlid_looping", to(1), "", "ib1", "PortLoopingErrors"),
    ("port_list_is_empty", to(0xC000), "[lid 0xc000]\nvia = ib1", "ib1", "PortMulticastRcvPkts"),
    ("sl_unmapped", to(3, sl=4), "[port ib3]\nsl2vl = 4:drop", "ib1", "PortVLMappingErrors"),
    ("neighbor_mtu", to(3, 1024), "[port ib3]\nmtu = 512", "ib3", "PortNeighborMTUDiscards"),
    ("port_not_active", to(3), "[port ib3]\nstate = armed", "ib3", "PortInactiveDiscards"),
    ("port_down", to(3), "[port ib3]\nstate = down", "ib3", "PortInactiveDiscards"),
]


@pytest.mark.parametrize(
    ("reason", "bad", "more", "port", "counter"), DROPS, ids=[row[0] for row in DROPS]
)
def test_a_drop_has_a_name_and_gives_its_credit_back(tmp_path, reason, bad, more, port, counter):
    """There are more of them than the buffer has blocks."""
    config = switch(*["NDR"] * 3, more=f"[port ib1]\nvl_buffer = 5KiB\n{more}")
    result = replay(tmp_path, config, {"ib1": at_once([bad] * 100 + [GOOD])})
    assert result.drops == {reason: 100}
    assert result.counters(port)[counter] == 100
    assert result.packets("ib2") == [GOOD]
    assert (result.folder / "drops.pcapng").read_bytes().count(bad + bytes(-len(bad) % 4)) >= 100
    result.check_all_credit_is_back()


@pytest.mark.parametrize(
    ("setting", "drops", "passed"),
    [
        ("state = down", {"port_down": 201}, 0),
        ("enabled = off", {"port_down": 201}, 0),
        ("state = init", {"port_not_active": 200}, 1),
        ("state = armed", {}, 201),
    ],
)
def test_a_sender_on_an_inactive_port_is_not_left_waiting(tmp_path, setting, drops, passed):
    offered = stream(1, 2, 200) + stream(1, 2, 1, 256, vl=15)
    result = replay(tmp_path, switch("NDR", "NDR", more=f"[port ib1]\n{setting}"), {"ib1": offered})
    assert (result.drops, len(result.data("ib2"))) == (drops, passed)


def test_management_packets_need_no_credit_and_can_overflow(tmp_path):
    more = "[port ib1]\nvl15_buffer = 4\n[vl ib2 0]\nreceiver_rate = 0"
    offered = stream(1, 2, 14, 4096) + stream(1, 2, 10, 256, start_ns=10**6, vl=15)
    result = replay(tmp_path, switch("NDR", "SDR", more=more), {"ib1": offered})
    assert Counter(map(lane_of, result.data("ib2"))) == {0: 7, 15: 4}
    assert result.drops["vl15_overflow"] == result.counters("ib1")["VL15Dropped"] == 6


def test_the_switch_consumes_what_is_sent_to_it(tmp_path):
    offered = [to(99), to(99, vl=15), to(0xFFFF, vl=15)]
    result = replay(tmp_path, switch("NDR", "NDR", more="[switch]\nlid = 99"), {"ib1": offered})
    assert (result.report["packets"]["consumed"], result.drops) == (3, {})


@pytest.mark.parametrize(("dlid", "hint"), [(77, "a [lid] section"), (1, "split a capture")])
def test_a_capture_that_does_not_suit_the_tables_earns_a_hint(tmp_path, dlid, hint):
    assert hint in replay(tmp_path, switch("NDR", "NDR"), {"ib1": [to(dlid)]}).stdout
