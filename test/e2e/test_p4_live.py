"""P4 programs on a live switch, and `swctl p4`. The specs here are small ones, written as text."""

import json
import os
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import ROOT, swctl, tshark
from test_control import kill
from test_recovery import Stream, answers, restart
from test_workers import ports_by_cpu
from testbed import Switch, eventually, frame, mac

PATCH_PANEL = ROOT / "p4/programs/patch_panel.spec"

# Forwards by destination MAC. `total` counts by reading and writing, and `seen` by adding.
BY_MAC = """
struct ethernet_h {
	bit<48> dst_addr
	bit<48> src_addr
	bit<16> ethertype
}
struct shim_h {
	bit<64> number
	bit<512> filler
	bit<512> more_filler
}
struct send_arg_t {
	bit<32> port
}
header ethernet instanceof ethernet_h
header shim instanceof shim_h
struct metadata_t {
	bit<32> in_port
	bit<32> out_port
	bit<64> count
	bit<32> length
	bit<32> color
}
metadata instanceof metadata_t
regarray total size 4 initval 0
regarray seen size 8 initval 0
regarray sluice_drop_stranger size 1 initval 0
regarray sluice_packet_bytes size 1 initval 0
metarray police size 4
action send args instanceof send_arg_t {
	mov m.out_port t.port
	return
}
action wrap args instanceof send_arg_t {
	mov m.out_port t.port
	validate h.shim
	mov h.shim.number m.count
	return
}
action hand_on args none {
	mov m.out_port 0xfffffff0
	return
}
action refuse args none {
	regwr sluice_drop_stranger 0x0 0x1
	return
}
table macs {
	key {
		h.ethernet.dst_addr exact
	}
	actions {
		send
		wrap
		hand_on
		refuse
	}
	default_action refuse args none
	size 8192
}
apply {
	rx m.in_port
	extract h.ethernet
	regrd m.count total 0x0
	add m.count 0x1
	regwr total 0x0 m.count
	regadd seen m.in_port 0x1
	regrd m.length sluice_packet_bytes 0x0
	meter police m.in_port m.length 0x0 m.color
	jmpneq GO m.color 0x2
	drop
	GO : table macs
	emit h.ethernet
	emit h.shim
	tx m.out_port
}
"""

# Sends a frame on to port 1 the first time that its source is seen, and to port 2 ever after.
LEARNER = """
struct ethernet_h {
	bit<48> dst_addr
	bit<48> src_addr
	bit<16> ethertype
}
struct known_arg_t {
	bit<32> port
}
header ethernet instanceof ethernet_h
struct metadata_t {
	bit<32> in_port
	bit<32> out_port
	bit<32> later_port
	bit<32> timeout
}
metadata instanceof metadata_t
action known args instanceof known_arg_t {
	mov m.out_port t.port
	return
}
action meet args none {
	mov m.out_port 0x1
	mov m.later_port 0x2
	learn known m.later_port m.timeout
	return
}
learner sources {
	key {
		h.ethernet.src_addr
	}
	actions {
		known @tableonly
		meet @defaultonly
	}
	default_action meet args none
	size 64
	timeout {
		600
	}
}
apply {
	rx m.in_port
	extract h.ethernet
	table sources
	emit h.ethernet
	tx m.out_port
}
"""

PORTS = "[switch]\nbuffer = 4MiB\n[dataplane]\nhugepages = off\n" + "".join(
    f"[port swp{n}]\ndevice = packet:p{n}\n" for n in (1, 2, 3)
)
WITH_MACS = PORTS + "[p4]\nprogram = by_mac.spec\n[p4 table macs]\nentries = macs.txt\n"


def address(number):
    return mac(number).hex(":")


@pytest.fixture
def wires(bed):
    (bed.folder / "by_mac.spec").write_text(BY_MAC)
    (bed.folder / "macs.txt").write_text(
        f"match {address(1)} action send port 0\nmatch 0x{mac(2).hex()} action send port 1\n"
    )
    return [bed.host(number, mtu=9000, quiet=True).wire() for number in (1, 2, 3)]


def crosses(source, target, destination, length=100):
    source.send(frame(1, destination, length))
    return target.receive() == frame(1, destination, length)


def await_drops(switch, expected):
    eventually(lambda: switch.drops() == expected, f"the drops are {expected}")


def entries(switch):
    dump = switch.json("p4", "dump", "macs")["entries"]
    return {e["match"]["ethernet.dst_addr"]: e["arguments"] for e in dump if not e["default"]}


def cell(switch, name, index):
    return switch.json("p4", "read", name, index)["cells"][0]


def test_a_program_sends_grows_hands_on_and_drops_under_its_own_name(bed, wires):
    switch = bed.start(WITH_MACS)
    switch.swctl("p4", "add", "macs", address(3), "action", "wrap", "port", 2)
    switch.swctl("p4", "add", "macs", f"match {address(4)} action hand_on")
    switch.swctl("p4", "add", "macs", f"{address(5)} action send port 3")
    assert crosses(wires[0], wires[1], 2)

    # The shim is larger than an mbuf's headroom, and the long frame is a chain.
    for number, length in ((2, 60), (3, 2000), (4, 8000)):
        sent = frame(1, 3, length)
        wires[0].send(sent)
        assert wires[2].receive() == sent[:14] + struct.pack("!Q128x", number) + sent[14:]

    assert crosses(wires[0], wires[1], 4) and wires[2].receive() == frame(1, 4, 100)
    wires[0].send(frame(1, 9, 77))
    wires[0].send(frame(1, 5, 78))
    await_drops(switch, {"stranger": 1, "p4_bad_port": 1})
    capture = bed.folder / "drops.pcapng"
    assert "stranger" in switch.swctl("show", "drops", "--pcapng", capture).stdout
    shown = [
        (size, text.split()[0]) for size, text in tshark(capture, "frame.len", "frame.comment")
    ]
    assert shown == [("77", "stranger"), ("78", "p4_bad_port")]
    table = switch.json("p4")["tables"]["macs"]
    assert (table["entries"], table["hits"], table["misses"]) == (5, 6, 1)
    assert switch.books()["generated"] == 1


def test_programs_are_swapped_under_traffic_and_a_bad_one_changes_nothing(bed, wires):
    stream = Stream(wires[0], wires[1])
    (bed.folder / "bad.spec").write_text(
        BY_MAC.replace("table macs\n\temit", "table ghost\n\temit")
    )
    (bed.folder / "next.spec").write_text(BY_MAC.replace("8192", "16"))
    (bed.folder / "narrow.spec").write_text(BY_MAC.replace("dst_addr exact", "ethertype exact"))
    line = 1 + BY_MAC[: BY_MAC.index("GO : table")].count("\n")
    switch = bed.start(WITH_MACS)

    def load(*words, **options):
        return switch.swctl("p4", "load", *words, cwd=bed.folder, **options)

    with stream.running():
        before = switch.swctl("show", "config").stdout
        assert f"bad.spec:{line}: " in load("bad.spec", status=2).stderr
        assert "missing.spec" in load("missing.spec", status=2).stderr
        refusal = load("narrow.spec", status=2).stderr
        assert "macs.txt:1: " in refusal and "--clear" in refusal
        assert switch.swctl("show", "config").stdout == before
        for name in ("next.spec", "by_mac.spec", "next.spec"):
            stream.await_more()
            assert json.loads(load(name, "--json").stdout)["program"] == str(bed.folder / name)
        assert switch.json("p4")["tables"]["macs"]["size"] == 16
        switch.swctl("p4", "unload")
        stream.await_more()
        assert "[p4" not in switch.swctl("show", "config").stdout
        assert "no P4 program" in switch.swctl("p4", status=2).stderr
        switch.swctl("apply", switch.config)
    assert switch.drops() == {} and switch.port("swp2")["tx_packets"] == stream.sent

    assert "no 'macs'" in load(PATCH_PANEL).stderr
    switch.swctl("p4", "add", "cords", "0 action send port 2")
    wires[1].send(frame(1, 2, 100))
    await_drops(switch, {"p4_drop": 1})
    load(PATCH_PANEL, "--clear")
    assert switch.json("p4")["tables"]["cords"]["entries"] == 0


def test_entries_are_edited_wholly_or_not_at_all_and_are_part_of_the_configuration(bed, wires):
    switch = bed.start(WITH_MACS)

    def p4(*words, **options):
        return switch.swctl("p4", *words, **options)

    assert "already has" in p4("add", "macs", address(2), "action send port 2", status=2).stderr
    assert "has no entry" in p4("change", "macs", address(7), "action hand_on", status=2).stderr
    assert "has no entry" in p4("delete", "macs", address(7), status=2).stderr
    assert "macs" in p4("dump", "mac", status=2).stderr
    lines = f"match {address(7)} action hand_on\nmatch {address(8)} action fly\n"
    assert "-:2: " in p4("add", "macs", "--file", "-", input=lines, status=2).stderr
    switch.swctl("diff")

    p4("change", "macs", address(2), "action send port 2")
    p4("delete", "macs", f"0x{mac(1).hex()}")
    assert switch.json("p4", "set", "macs", "default action send port 1")["entries"] == 1
    assert crosses(wires[0], wires[2], 2) and crosses(wires[0], wires[1], 1)
    assert switch.swctl("diff", status=1).stdout.splitlines()[2:] == [
        f"-[p4 entry macs {address(2)}]",
        "-action = send port 2",
        f"-[p4 entry macs {address(1)}]",
        "-deleted = on",
        "-[p4 entry macs default]",
        "-action = send port 1",
    ]
    saved, dumped = bed.folder / "saved.ini", p4("dump", "macs").stdout
    switch.swctl("save", saved)

    # Undoing each change leaves no trace of it.
    p4("set", "macs", "--file", bed.folder / "macs.txt")
    p4("delete", "macs", "default")
    switch.swctl("diff")
    switch.swctl("apply", saved)
    assert p4("dump", "macs").stdout == dumped
    p4("clear", "macs")
    assert entries(switch) == {}
    p4("add", "macs", "--file", "-", input=dumped)
    assert entries(switch) == {address(2): {"port": "2"}} and crosses(wires[0], wires[1], 1)

    many = "".join(f"match {number} action send port 1\n" for number in range(1, 5001))
    p4("replace", "macs", "--file", "-", input=many)
    assert len(entries(switch)) == 5000 and len(p4("dump", "macs").stdout.splitlines()) == 5001


def test_a_file_of_ones_own_in_hex_beside_the_spec_never_turns_constant(bed, wires):
    (bed.folder / "macs.txt").write_text(
        f"match {int.from_bytes(mac(2)):#x} action send port 0x1\n"
    )
    switch = bed.start(WITH_MACS)
    assert switch.swctl("p4", "load", bed.folder / "by_mac.spec").stderr == ""
    switch.swctl("p4", "replace", "macs", address(2), "action send port 2")
    switch.swctl("save")
    switch.swctl("apply", switch.config)
    assert crosses(wires[0], wires[2], 2)
    done = switch.swctl("p4", "load", bed.folder / "by_mac.spec", "--clear")
    assert "macs.txt is not loaded" in done.stderr
    assert entries(switch) == {}
    refusal = switch.swctl("p4", "load", bed.folder / "macs.txt", status=2).stderr
    assert refusal.startswith(f"swctl: {bed.folder}/macs.txt:1: ")


def test_registers_counters_and_meters_outlast_every_change_but_a_new_program(bed, wires):
    switch = bed.start(WITH_MACS)
    switch.swctl("p4", "write", "total", "index 1 value 10.0.0.9")
    assert cell(switch, "total", 1)["value"] == 0x0A000009
    assert "octal" in switch.swctl("p4", "write", "total", 1, "010", status=2).stderr
    switch.swctl("p4", "write", "total", "0-1", "0xfffffffffffffff0")
    for _ in range(3):
        assert crosses(wires[0], wires[1], 2)
    switch.swctl("p4", "add", "macs", address(3), "action hand_on")
    switch.swctl("set", "queue 0 weight=7")
    switch.swctl("p4", "load", bed.folder / "by_mac.spec")
    assert switch.json("p4", "read", "total")["cells"] == [
        {"index": 0, "value": str(2**64 - 13)},
        {"index": 1, "value": str(2**64 - 16)},
    ]
    assert switch.swctl("p4", "read", "seen", "0-1").stdout.split()[2:] == ["0", "3", "1", "0"]
    assert "from 0 to 3" in switch.swctl("p4", "read", "total", 4, status=2).stderr
    assert "'-1' is not" in switch.swctl("p4", "write", "total", 0, "--", -1, status=2).stderr

    # At a byte a second, the burst is all that passes.
    switch.swctl("p4", "write", "police", 0, "cir", 1, "cbs", 250, "pir", 1, "pbs", 250)
    assert "[p4 entry police index 0]" in switch.swctl("show", "config").stdout
    for _ in range(5):
        wires[0].send(frame(1, 2, 100))
    await_drops(switch, {"p4_drop": 3})
    meter = cell(switch, "police", 0)
    assert (meter["cbs"], meter["green_packets"], meter["red_bytes"]) == (250, 3 + 2, 300)
    switch.swctl("p4", "reset", "police")
    switch.swctl("p4", "reset", "total", 1)
    assert (cell(switch, "police", 0)["red_packets"], cell(switch, "total", 1)["value"]) == (0, 0)

    (bed.folder / "by_mac.spec").write_text(BY_MAC.replace("8192", "16"))
    switch.swctl("p4", "load", bed.folder / "by_mac.spec")
    assert switch.json("p4", "read", "total")["cells"] == []
    assert cell(switch, "police", 0)["cbs"] == 250


def test_a_direct_meter_and_a_counter_are_named_by_their_entry(bed, wires):
    direct = BY_MAC.replace("total size 4", "total size 4 initval 0\nregarray hits size 8193")
    direct = direct.replace("police size 4", "police size 4\nmetarray rate size 8193").replace(
        "instanceof send_arg_t {\n\tmov m.out_port t.port\n\treturn",
        "instanceof send_arg_t {\n\tmov m.out_port t.port\n\tentryid m.in_port\n"
        "\tregadd hits m.in_port 0x1\n\tmeter rate m.in_port m.length 0x0 m.color\n\treturn",
    )
    (bed.folder / "by_mac.spec").write_text(direct)
    switch = bed.start(WITH_MACS)
    key = f"match {address(2)}"
    switch.swctl("p4", "write", "rate", f"{key} cir 1 cbs 50")
    switch.swctl("p4", "write", "rate", key, "cir 1 cbs 150")
    assert crosses(wires[0], wires[1], 2) and crosses(wires[0], wires[1], 2)
    counts = {c["entry"]: c["packets"] for c in switch.json("p4", "read", "hits")["cells"]}
    assert counts == {f"match {address(1)}": 0, key: 2, "default": 0}
    assert (cell(switch, "rate", key)["green_packets"], cell(switch, "rate", key)["cbs"]) == (
        1,
        150,
    )


def test_what_was_learned_outlasts_a_change_and_can_be_forgotten(bed, wires):
    (bed.folder / "learner.spec").write_text(LEARNER)
    switch = bed.start(PORTS + "[p4]\nprogram = learner.spec\n")
    assert crosses(wires[0], wires[1], 2)
    switch.swctl("set", "port swp2 speed=25G")
    assert crosses(wires[0], wires[2], 2)
    learned = switch.json("p4", "dump", "sources")["entries"][0]
    assert learned["text"] == f"match {address(1)} action known port 2"
    assert 500_000 < learned["expires_in_ms"] <= 600_000
    switch.swctl("p4", "reset", "sources")
    assert crosses(wires[0], wires[1], 2)


def test_a_port_that_goes_renumbers_the_later_ones_with_a_warning(bed, wires):
    switch = bed.start(WITH_MACS)
    assert switch.swctl("set", "port swp4 device=null:").stderr == ""
    assert "port swp3 as 1, and no longer as 2" in switch.swctl("unset", "port swp2").stderr
    assert crosses(wires[0], wires[2], 2)


@pytest.mark.parametrize("how", ["control", "dataplane", "up", "both, by up"])
def test_a_restart_runs_what_was_running_whatever_became_of_the_files(bed, wires, how):
    switch = bed.start(WITH_MACS)
    switch.swctl("p4", "add", "macs", address(3), "action send port 2")
    before, status = entries(switch), switch.json("status")
    (bed.folder / "by_mac.spec").write_text("no spec at all")
    (bed.folder / "macs.txt").unlink()
    if how != "dataplane":
        kill(status["control_pid"])
    if how in ("dataplane", "both, by up"):
        kill(status["dataplane_pid"])
    if how.endswith("up"):
        switch.swctl("up", f"{switch.socket}.running.ini")
    else:
        restart(bed, switch, how)
        eventually(lambda: answers(switch), "it is back")
    assert entries(switch) == before and crosses(wires[0], wires[2], 3)
    switch.swctl("p4", "delete", "macs", address(1))
    switch.swctl("set", "queue 0 weight=7")
    assert crosses(wires[0], wires[1], 2)

    for command in (["p4"], ["show", "config"], ["save", bed.folder / "saved.ini"]):
        warnings = switch.swctl(*command).stderr
        assert "by_mac.spec has changed" in warnings and "macs.txt has changed" in warnings

    # Naming a file again is what reads it again.
    assert "by_mac.spec:1" in switch.swctl("apply", switch.config, status=2).stderr
    (bed.folder / "macs.txt").write_text(f"match {address(2)} action send port 2\n")
    switch.swctl("set", "p4 table macs entries=macs.txt", cwd=bed.folder)
    assert crosses(wires[0], wires[2], 2)
    switch.swctl("down")
    assert not list(bed.folder.glob("*.sock*"))


@pytest.mark.two_workers
def test_two_workers_share_one_state_and_lose_no_update(bed, wires):
    cpus = sorted(os.sched_getaffinity(0))[-2:]
    if len(cpus) < 2:
        pytest.skip("this needs two CPUs")
    switch = Switch(bed, WITH_MACS + f"[dataplane]\ncpus = {cpus[0]},{cpus[1]}\n")
    switch.up()
    assert switch.json("p4")["workers_take_turns"]
    assert sorted(ports_by_cpu(switch).values()) == [["swp1", "swp3"], ["swp2"]]

    def send(wire):
        for _ in range(3000):
            wire.send(frame(1, 9, 60))

    with ThreadPoolExecutor(2) as pool:
        sending = [pool.submit(send, wire) for wire in wires[:2]]
        for number in (3, 4, 5):
            switch.swctl("p4", "add", "macs", address(number), "action hand_on")
        for each in sending:
            each.result()
    eventually(lambda: switch.books()["dropped"] == 6000, "every frame is booked")
    ran = switch.drops()["stranger"]
    assert cell(switch, "total", 0)["value"] == ran == switch.json("p4")["tables"]["macs"]["misses"]
    counts = [c["packets"] for c in switch.json("p4", "read", "seen")["cells"]]
    assert len(counts) == 2 and sum(counts) == ran


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["lod"], 2, "did you mean load"),
        (["load"], 2, "p4 load needs FILE"),
        (["dump", "a", "b"], 2, "'b' is one argument too many"),
        (["add", "t"], 2, "an entry or --file"),
        (["replace", "t", ""], 2, "an empty entry"),
        (["add", "t", "1", "--file", "f"], 2, "not both"),
        (["add", "t", "--file", "/no/such/file"], 2, "/no/such/file"),
        (["dump", "t", "--clear"], 2, "does not take --clear"),
        (["write", "r", "1"], 2, "NAME CELLS VALUE"),
        ([], 3, "no switch is running"),
    ],
)
def test_bad_usage_is_explained(tmp_path, words, status, message):
    done = swctl("--socket", tmp_path / "s", "p4", *words, status=status)
    assert message in done.stderr and done.stdout == ""
