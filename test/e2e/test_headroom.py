"""swctl headroom."""

import pytest
from support import swctl, swctl_json

# SONiC's lookup table for the SN5600: size, xon and xoff, with an MTU of 9100.
SN5600 = {
    ("100G", "5m"): (133120, 19456, 113664),
    ("100G", "40m"): (146432, 19456, 126976),
    ("100G", "300m"): (244736, 19456, 225280),
    ("400G", "5m"): (250880, 19456, 231424),
    ("400G", "40m"): (303104, 19456, 283648),
    ("400G", "300m"): (697344, 19456, 677888),
    ("800G", "5m"): (304128, 38912, 257024),
    ("800G", "40m"): (410624, 38912, 362496),
    ("800G", "300m"): (1198080, 38912, 1150976),
}


@pytest.mark.parametrize(("speed", "cable"), SN5600)
def test_it_gives_the_sn5600s_figures(speed, cable):
    (row,) = swctl_json("headroom", "--speed", speed, "--cable", cable, "--mtu", 9100)["headroom"]
    ours = row["total_bytes"], row["before_pause_bytes"], row["after_pause_bytes"]
    assert ours == pytest.approx(SN5600[speed, cable], abs=1024)


@pytest.mark.parametrize("flags", ["--speed=1G --cell=96", "--speed=800G --profile=spectrum6"])
def test_the_printed_sum_adds_up(flags):
    lines = swctl("headroom", *flags.split()).stdout.splitlines()[1:]
    total, checked = 0, 0
    for line in lines:
        sign, number = line[2], int(line[3:].split()[0])
        if sign == "=":
            assert number == total
            checked += 1
        else:
            total = total * number if sign == "x" else total + number
    assert checked == 3


def test_a_files_ports_share_a_sum_if_they_agree_and_flags_change_them_all(tmp_path):
    path = tmp_path / "s.ini"
    path.write_text("[switch]\nqos = roce-lossless\n[port swp1-3]\n[port swp2]\ncable = 99m\n")
    rows = swctl_json("headroom", path)["headroom"]
    assert [row["ports"] for row in rows] == [["swp1", "swp3"], ["swp2"]]
    assert rows[1]["cable_bytes"] == 12500  # 1 us at 100G
    (group,) = rows[1]["groups"]
    assert 0 <= group["headroom_bytes"] - rows[1]["total_bytes"] < 192
    (row,) = swctl_json("headroom", path, "--cable", "99m")["headroom"]
    assert row == rows[1] | {"ports": ["swp1", "swp2", "swp3"]}


def test_what_it_cannot_do_is_explained(tmp_path):
    assert "--speed 1G mtu=99" in swctl("headroom", "--speed", "1G mtu=99", status=2).stderr
    assert "--speed 400G" in swctl("--socket", tmp_path / "s", "headroom", status=3).stderr
    (tmp_path / "ib.ini").write_text("[switch]\nmode = infiniband\n[port ib1]\n")
    assert "credits" in swctl("headroom", tmp_path / "ib.ini", status=2).stderr
