"""What is past a limit of docs/limits.md is refused by name, in little memory."""

import resource

import pytest
from fabric_runs import job, section
from support import BUILD, ROOT, swctl

CAP_BYTES = 512 << 20
ROUTED = "[port swp1]\naddress = 10.0.0.1/8\n"
SMALL_FABRIC = section("fabric", leaves=1, hosts_per_leaf=2) + job("shift", size="1KB")
TREE = {"topology": "fat-tree", "spines": 2, "cores": 2, "hosts_per_leaf": 500}


def cap_memory():
    if b"__asan_init" not in (BUILD / "swctl").read_bytes():  # which maps terabytes
        resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES))


def addresses(count, suffix=""):
    return ",".join(f"10.{n >> 8}.{n & 255}.2{suffix}" for n in range(count))


def pools(count):
    return "".join(section(f"pool p{n}", side="egress") for n in range(count))


def subnets(port_count):
    """256 on each port."""
    return "".join(
        section(f"port p{port}", address=",".join(f"10.{port}.{n}.1/24" for n in range(256)))
        for port in range(port_count)
    )


def queues(repeats):
    """Each repeat stands for 8,191 more headers and as many keys, after the ports' 1,023."""
    return "[port swp1-1024]\n" + section("queue swp1-1024 0-7", weight=1) * repeats


def long_weights(digits):
    return "[port swp1-1024]\n" + section("queue swp1-1024 0-7", weight=f"{1:0{digits}}")


def relisted_hosts(repeats):
    return SMALL_FABRIC + section("job j", hosts="0-999999") * repeats + "[job j]\nhosts = all\n"


CASES = {
    "ranges": (queues(60), queues(5000), "1000000 sections and keys"),
    "values in ranges": (long_weights(128 * 2**20 // 8191), long_weights(60_000), "128MiB"),
    "listed hosts": (relisted_hosts(32), relisted_hosts(33), "32000000 hosts"),
    "a variant's settings": (
        *(SMALL_FABRIC + "[variant v]\n" + "set = fabric seed=1\n" * n for n in (1024, 1025)),
        "1024 times",
    ),
    "named pools": (ROUTED + pools(30), ROUTED + pools(33), "32 pool"),
    "all addresses": (subnets(64), subnets(65), "16384"),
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
    assert str(file) in message and limit in message.replace(str(file), "")


def test_a_file_that_is_too_large_or_endless_is_not_read_to_its_end(tmp_path):
    file = tmp_path / "sparse.ini"
    with file.open("w") as out:
        out.truncate(2**30 + 1)
    assert "at most 1GiB" in swctl("check", file, status=2, preexec_fn=cap_memory).stderr
    assert "zero byte" in swctl("check", "/dev/zero", status=2, preexec_fn=cap_memory).stderr


def test_an_expectation_may_not_nest_without_end(tmp_path):
    def check(depth, status):
        words = [ROOT / "conf/incast.ini", "--in", f"swp1={ROOT}/pcaps/incast-1.pcap"]
        expression = f"{'(' * depth}packets.dropped{')' * depth} == 0"
        return swctl("replay", *words, "--out", tmp_path, "--expect", expression, status=status)

    check(60, 0)
    assert "nested more than 64 deep" in check(2000, 2).stderr
