"""What `swctl check` says of an InfiniBand switch, against what replay then does."""

import re

import pytest
from replaying_infiniband import gbps, replay, stream
from support import ROOT, swctl, swctl_json

SWITCH = "[switch]\nmode = infiniband\n[lid 2]\nvia = ib2\n[port ib1-2]\n"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "ib.ini"


def test_check_groups_the_lanes_and_ports_that_agree(file):
    file.write_text(
        f"{SWITCH}[port ib3]\nspeed = HDR\nvls = 2\n[vl ib1-2 3]\nbuffer = 8KiB\n"
        "[lid 10-19, 0xc000-0xc002]\nvia = ib1-3\n"
    )
    design = swctl_json("check", file)
    assert (design["unicast_lid_count"], design["multicast_lid_count"]) == (11, 3)
    assert design["buffer_bytes"] == (2 * (7 * 32 + 8) + 2 * 32) * 1024
    assert [(row["first_vl"], row["last_vl"], row["ports"]) for row in design["vls"]] == [
        (0, 2, ["ib1", "ib2"]),
        (3, 3, ["ib1", "ib2"]),
        (4, 7, ["ib1", "ib2"]),
        (0, 1, ["ib3"]),
    ]
    done = swctl("check", file)
    # One packet of 4122 B in each 50 + 130 + 82.56 ns.
    assert re.search(r"^3 +8.00 KiB +126G +400G +5 m +4096 +ib1, ib2$", done.stdout, re.M)
    assert re.search(r"^0-1 +32.0 KiB +full rate +200G .* ib3$", done.stdout, re.M)
    assert f"{file}:10: on ib1 and 1 more, VL 3 can receive about 126G" in done.stderr
    documented = set(re.findall(r"\w+", (ROOT / "docs/swctl.md").read_text()))
    assert {*design, *design["vls"][0]} <= documented


@pytest.mark.parametrize(
    ("cable", "buffer", "mtu"),
    [
        ("5m", "4224B", 4096),
        ("100m", "32KiB", 4096),
        ("100m", "62400B", 4096),
        ("1km", "1MiB", 4096),
        ("300m", "32KiB", 1024),
    ],
)
def test_a_lane_gets_the_rate_that_check_says(file, cable, buffer, mtu):
    config = f"{SWITCH}mtu = {mtu}\n[port ib1]\ncable = {cable}\nvl_buffer = {buffer}\n"
    file.write_text(config)
    design = swctl_json("check", file)
    most_gbps = design["vls"][0]["most_bps"] / 1e9
    assert bool(design["warnings"]) == (most_gbps < 400)
    sent = replay(file.parent, config, {"ib1": stream(1, 2, 3000, payload=mtu)}).data("ib2")
    assert gbps(sent) == pytest.approx(most_gbps, rel=0.03)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("[port ib1]\nvl_buffer = 4KiB", "mtu 4096 + 126 of headers and CRCs = 4222 B"),
        ("[port ib1]\naddress = 10.0.1.1/24", "address is for Ethernet"),
        ("[port ib1]\nmtu = 9216", "256, 512, 1024, 2048 or 4096"),
        ("\n[queue 3]", "[queue 3] is for Ethernet"),
        ("\n[p4]", "no P4 program runs"),
    ],
)
def test_a_fault_is_refused_with_its_line_and_reason(file, lines, cause):
    file.write_text(f"{SWITCH}{lines}\n")
    message = swctl("check", file, status=2).stderr
    assert f"{file}:7: " in message
    assert cause in message


def test_replay_takes_the_mode_from_a_setting(tmp_path):
    config = SWITCH.replace("mode = infiniband", "name = x")
    results = replay(tmp_path, config, {"ib1": stream(1, 2, 3)}, "--set", "switch mode=infiniband")
    assert results.report["mode"] == "infiniband"
    assert len(results.data("ib2")) == 3
