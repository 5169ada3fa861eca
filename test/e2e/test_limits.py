"""What is past a limit of docs/limits.md is refused by name, in little memory."""

import resource

import pytest
from fabric_runs import job, section
from support import BUILD, ROOT, swctl

CAP_BYTES = 512 << 20
ROUTED = "[port swp1]\naddress = 10.0.0.1/8\n"
TREE = {"topology": "fat-tree", "spines": 2, "cores": 2, "hosts_per_leaf": 500}


def cap_memory():
    if b"__asan_init" not in (BUILD / "swctl").read_bytes():  # which maps terabytes
        resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES))


def addresses(count, suffix=""):
    return ",".join(f"10.{n >> 8}.{n & 255}.2{suffix}" for n in range(count))


CASES = {
    "ports": ("[port swp1-1024]", "[port swp1-1025]", "1024"),
    "a huge range": ("[port swp1-2]", "[port swp1-99999999999]", "1024"),
    "a line": (ROUTED + "#" * 65536, ROUTED + "#" * 65537, "65536"),
    "a name": (f"[port {'p' * 31}]", f"[port {'p' * 32}]", "31"),
    "next hops": (
        *(ROUTED + section("route 11.0.0.0/8", via=addresses(n)) for n in (512, 513)),
        "512",
    ),
    "addresses": (*(section("port a", address=addresses(n, "/24")) for n in (256, 257)), "256"),
    "vlans": (*(ROUTED + section(f"vlan {n}", address="11.0.0.1/8") for n in (4094, 4095)), "4094"),
    "mtu": (f"{ROUTED}mtu = 16000", f"{ROUTED}mtu = 16001", "16000"),
    "speed": (f"{ROUTED}speed = 12.8T", f"{ROUTED}speed = 12.81T", "12.8T"),
    "cable": (f"{ROUTED}cable = 1000km", f"{ROUTED}cable = 1001km", "1000km"),
    "buffer": (f"{ROUTED}[switch]\nbuffer = 16GiB", f"{ROUTED}[switch]\nbuffer = 17GiB", "16GiB"),
    "hosts": (
        *(
            section("fabric", pods=n, leaves=n, **TREE) + job("permutation", size="1KB")
            for n in (2, 500)
        ),
        "the limit is 1048576",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_limit_is_allowed_and_more_is_refused(tmp_path, name):
    within, past, limit = CASES[name]
    file = tmp_path / "limit.ini"
    file.write_text(within)
    swctl("check", file, preexec_fn=cap_memory)
    file.write_text(past)
    message = swctl("check", file, status=2, preexec_fn=cap_memory).stderr
    assert str(file) in message and limit in message


def test_an_expectation_may_not_nest_without_end(tmp_path):
    def check(depth, status):
        words = [ROOT / "conf/incast.ini", "--in", f"swp1={ROOT}/pcaps/incast-1.pcap"]
        expression = f"{'(' * depth}packets.dropped{')' * depth} == 0"
        return swctl("replay", *words, "--out", tmp_path, "--expect", expression, status=status)

    check(60, 0)
    assert "nested more than 64 deep" in check(2000, 2).stderr
