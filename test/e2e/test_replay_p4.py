"""A P4 program in replay: its drops, its frames, its clock, and what a switch without one loads."""

import os

import pytest
from frames import Record
from replaying import CABLE_NS, THROUGH_NS, frame_to, prepare, psn_of, replay, router, stream
from support import swctl, tshark

PORTS = ("8G", "8G")
FRAME = frame_to(1, 2)


def spec(body, declarations="", emitted=""):
    """Sends every frame to the second port, unless `body` has it otherwise."""
    return f"""
struct ethernet_h {{
    bit<48> destination
    bit<48> source
    bit<16> ethertype
}}
struct stamp_h {{
    bit<64> time_ns
    bit<64> count
    bit<64> spare1
    bit<64> spare2
    bit<64> spare3
}}
header ethernet instanceof ethernet_h
header stamp instanceof stamp_h
struct metadata_t {{
    bit<32> port
    bit<64> value
}}
metadata instanceof metadata_t
{declarations}
apply {{
    rx m.port
    extract h.ethernet
    mov m.port 1
    {body}
    SEND : emit h.ethernet
    {emitted}
    tx m.port
}}
"""


def with_program(folder, text, config=None):
    (folder / "program.spec").write_text(text)
    return (config or router(*PORTS)) + f"[p4]\nprogram = {folder / 'program.spec'}\n"


def register(name):
    return f"regarray {name} size 1 initval 0\n"


def test_a_programs_own_reasons_reach_the_summary_and_the_capture(tmp_path):
    names = {1: "sluice_drop_rare", 2: "sluice_drop_common", 3: "sluice_drop_blackhole_route"}
    body = "".join(
        f"jmpneq NOT{kind} h.ethernet.ethertype {kind}\nregwr {name} 0 1\nNOT{kind} : "
        for kind, name in names.items()
    )
    body += "jmpneq SEND h.ethernet.ethertype 4\ndrop"
    declarations = "".join(map(register, [*names.values(), "sluice_drop_never"]))
    frames = [FRAME[:12] + kind.to_bytes(2) + FRAME[14:] for kind in (1, 2, 2, 2, 2, 3, 3, 3, 4, 4)]
    result = replay(
        tmp_path, with_program(tmp_path, spec(body, declarations)), {"swp1": [*frames, FRAME]}
    )
    assert result.drops == {"common": 4, "blackhole_route": 3, "p4_drop": 2, "rare": 1}
    lines = [line[10:].split(":")[0] for line in result.stdout.splitlines() if ": " in line]
    assert lines == ["4 common", "3 blackhole_route", "2 p4_drop", "1 rare"]
    comments = tshark(result.folder / "drops.pcapng", "frame.comment")
    assert [text.split()[0] for (text,) in comments] == (
        ["rare"] + ["common"] * 4 + ["blackhole_route"] * 3 + ["p4_drop"] * 2
    )
    assert [record.frame for record in result.sent("swp2")] == [FRAME]


STAMPING = spec(
    """validate h.stamp
    regrd m.value sluice_time_ns 0
    mov h.stamp.time_ns m.value
    regadd count 0 1
    regrd m.value count 0
    mov h.stamp.count m.value""",
    register("sluice_time_ns") + register("count"),
    "emit h.stamp",
)


@pytest.mark.parametrize("stored", [len(FRAME), 20], ids=["whole", "headers only"])
def test_a_frame_grows_and_carries_virtual_time(tmp_path, stored):
    """The stamp is more than a packet's headroom."""
    times_ns = [0, 1000, 5 * 10**9]
    inputs = {"swp1": [Record(ns, FRAME[:stored], len(FRAME)) for ns in times_ns]}
    config = with_program(tmp_path, STAMPING)
    result = replay(tmp_path, config, inputs)
    assert [(r.frame, r.length) for r in result.sent("swp2")] == [
        (
            FRAME[:14]
            + (ns + CABLE_NS).to_bytes(8)
            + count.to_bytes(8)
            + bytes(24)
            + FRAME[14:stored],
            len(FRAME) + 40,
        )
        for count, ns in enumerate(times_ns, 1)
    ]
    assert [r.time_ns for r in result.sent("swp2")] == [ns + THROUGH_NS for ns in times_ns]
    assert result.stderr == ""
    assert replay(tmp_path, config, inputs).files() == result.files()


COUNTING = spec(
    "table kinds\nregadd seen h.ethernet.ethertype 1",
    """regarray seen size 3 initval 0
action ignore args none {
    return
}
table kinds {
    key {
        h.ethernet.ethertype exact
    }
    actions {
        ignore
    }
    default_action ignore args none
    size 16
}""",
)


def test_the_report_has_what_the_program_counted(tmp_path):
    (tmp_path / "kinds.txt").write_text("match 2 action ignore\n")
    config = with_program(tmp_path, COUNTING) + f"[p4 table kinds]\nentries = {tmp_path}/kinds.txt"
    frames = [FRAME[:12] + kind.to_bytes(2) + FRAME[14:] for kind in (0, 2, 2, 2, 3)]
    result = replay(tmp_path, config, {"swp1": frames})
    program = result.report["p4"]
    assert (program["tables"]["kinds"]["hits"], program["tables"]["kinds"]["misses"]) == (3, 2)
    cells = (program["counters"] | program["registers"])["seen"]["cells"]
    assert [[*cell.values()] for cell in cells] == [[0, 1], [2, 3]]
    assert "P4 tables kinds: 3 hits, 2 misses\n" in result.stdout
    assert "past its end 1 time," in result.stderr
    assert str(tmp_path).encode() not in result.files()["report.json"]


def test_a_huge_register_is_reported_in_part(tmp_path):
    config = with_program(tmp_path, spec("", "regarray full size 70000 initval 5"))
    full = replay(tmp_path, config, {"swp1": [FRAME]}).report["p4"]["registers"]["full"]
    assert (len(full["cells"]), full["cells_left_out"]) == (65536, 70000 - 65536)


def test_pfc_keeps_a_programs_incast_lossless(tmp_path):
    config = router("8G", "8G", "8G", switch="qos = roce-lossless\nbuffer = 1MiB")
    inputs = {f"swp{n}": stream(n, 2, 1000, 1024, dscp=26) for n in (1, 3)}
    result = replay(tmp_path, with_program(tmp_path, spec(""), config), inputs)
    assert not result.drops and result.pauses("swp1") and result.pauses("swp3")
    assert sorted(map(psn_of, result.data("swp2"))) == sorted([*range(1000)] * 2)


def test_a_spec_that_cannot_run_is_refused_with_its_line(tmp_path):
    text = spec("mov m.nothing 1")
    line = text.splitlines().index("    mov m.nothing 1") + 1
    words = prepare(tmp_path, with_program(tmp_path, text), {"swp1": [FRAME]})
    assert f"program.spec:{line}: " in swctl(*words, status=2).stderr
    assert not words[-1].exists()


def test_only_a_switch_with_a_program_loads_dpdk(tmp_path):
    def loads_dpdk(config):
        environment = os.environ | {"LD_DEBUG": "files"}
        return "librte_" in replay(tmp_path, config, {"swp1": [FRAME]}, env=environment).stderr

    assert not loads_dpdk(router(*PORTS))
    assert loads_dpdk(with_program(tmp_path, spec("")))
