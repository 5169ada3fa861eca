"""Live InfiniBand switches that have no tables until a subnet manager gives them some."""

import os
import signal

import pytest
from ib_testbed import Host, by_flow, cable, config, stream, two_workers
from support import ROOT
from testbed import eventually

# So that a busy machine does not pass for a master or a node that has gone.
PATIENT = "poll_interval = 250ms\npoll_retries = 8\ntimeout = 500ms\nsweep_interval = off\n"
SENDER, RECEIVER = 101, 102
CABLES = {"a": ("a1", "a2", "a3"), "b": ("b1", "b2", "b3"), "c": ("c1", "c2")}


def start(bed, name, manager=None, more=""):
    text = f"{more}[switch]\nname = {name}\nmanaged = on\nguid = 0x{name}0\n"
    text += f"[port ib1-{len(CABLES[name])}]\nvls = 2\ncredit_update_period = 4ms\n"
    text += "" if manager is None else f"[manager]\n{PATIENT}{manager}\n"
    return bed.start(config([f"packet:{device}" for device in CABLES[name]], {}, text))


def triangle(bed, **managers):
    """Host h1 is on a, and h2 on b. Between those, ib2 is the short way and ib3 goes by c."""
    cable(bed, "a1 h1", "b1 h2", "a2 b2", "a3 c1", "b3 c2")
    return [start(bed, name, managers.get(name)) for name in "abc"]


def subnet(switch):
    return switch.json("show", "subnet")


def wait_for_subnet(master, **links):
    """Until a sweep has ended that found these nodes, with so many links each. Gives their LIDs."""

    def settled():
        shown = subnet(master)
        manager, nodes = shown["manager"], shown["nodes"]
        return (
            manager
            and (manager["state"], manager["sweeping"]) == ("master", False)
            and manager["last_sweep"]
            and not manager["last_sweep"]["failures"]
            and {node["name"]: node["links"] for node in nodes} == links
            and {node["name"]: node["lid"] for node in nodes}
        )

    return eventually(settled, f"the master has found {links}")


def via(switch, lid):
    runs = switch.json("show", "lids")["lids"]
    return next((run["via"] for run in runs if run["first_lid"] <= lid <= run["last_lid"]), None)


def idle_host(bed, device, lid):
    return Host(bed, f"packet:{device}", "--lid", lid, "--vls", 2)


def carry(bed, master, idle, **links):
    """Puts a receiver and then a sender in the place of the idle hosts, and then them back."""
    packets = stream(SENDER, RECEIVER, (0, 1))
    words = ("--managed", "--vls", 2, "--link-timeout", "20s")
    assert idle[1].interrupt()["lid"] == RECEIVER
    receiver = Host(bed, "packet:h2", *words, "--lid", RECEIVER, "--name", "new", keeps=True)
    wait_for_subnet(master, h1=1, new=1, **links)
    idle[0].interrupt()
    sender = Host(bed, "packet:h1", *words, "--lid", SENDER, sends=packets).finish()
    eventually(lambda: receiver.out.stat().st_size > sum(map(len, packets)), "all has come")
    report = receiver.interrupt()
    assert by_flow(receiver.packets()) == by_flow(packets)
    assert (sender["lid"], report["lid"], report["errors"]) == (SENDER, RECEIVER, {})
    idle[:] = idle_host(bed, "h1", SENDER), idle_host(bed, "h2", RECEIVER)


def test_switches_come_up_carry_traffic_and_route_round_a_failed_link(bed):
    a, b, c = triangle(bed, c="routing = min-hop")
    idle = [idle_host(bed, "h1", SENDER), idle_host(bed, "h2", RECEIVER)]
    lids = wait_for_subnet(c, a=3, b=3, c=2, h1=1, h2=1)
    assert sorted(lids.values()) == [1, 2, 3, SENDER, RECEIVER]
    assert (subnet(a)["lid"], subnet(a)["master_lid"]) == (lids["a"], lids["c"])
    assert via(a, RECEIVER) == ["ib2"]
    carry(bed, c, idle, a=3, b=3, c=2)
    assert wait_for_subnet(c, a=3, b=3, c=2, h1=1, h2=1) == lids

    bed.switches.ip("link set a2 down")
    assert wait_for_subnet(c, a=2, b=2, c=2, h1=1, h2=1) == lids
    assert via(a, RECEIVER) == ["ib3"]
    before = c.port("ib1")["rx_bytes"]
    carry(bed, c, idle, a=2, b=2, c=2)
    assert c.port("ib1")["rx_bytes"] - before > sum(map(len, stream(SENDER, RECEIVER, (0, 1))))

    bed.switches.ip("link set a2 up")
    eventually(lambda: via(a, RECEIVER) == ["ib2"], "the short way is taken again")
    for switch in (a, b, c):
        switch.books()


def test_the_standby_takes_over_when_the_master_is_stopped_and_hands_back(bed):
    a, b, c = triangle(bed, a="priority = 1", c="priority = 2")
    idle = [idle_host(bed, "h1", SENDER), idle_host(bed, "h2", RECEIVER)]
    lids = wait_for_subnet(c, a=3, b=3, c=2, h1=1, h2=1)
    assert subnet(a)["manager"]["state"] == "standby"

    c.swctl("down")
    kept = wait_for_subnet(a, a=2, b=2, h1=1, h2=1)
    assert kept.items() < lids.items()
    assert subnet(b)["master_lid"] == lids["a"]
    carry(bed, a, idle, a=2, b=2)

    c.up()
    wait_for_subnet(c, a=3, b=3, c=2, h1=1, h2=1)
    eventually(lambda: subnet(a)["manager"]["state"] == "standby", "a stands by again")


def test_no_data_flows_until_a_manager_runs_and_changes_keep_what_it_set(bed):
    cable(bed, "c1 h1", "c2 h2")
    switch = start(bed, "c")
    idle = idle_host(bed, "h2", RECEIVER)
    packets = stream(SENDER, RECEIVER)
    Host(bed, "packet:h1", "--vls", 2, sends=packets).finish()
    eventually(lambda: switch.drops() == {"port_not_active": len(packets)}, "all is dropped")
    waiting = Host(bed, "packet:h1", "--managed", "--link-timeout", "300ms", sends=packets)
    assert waiting.finish(status=3)["sent"]["packets"] == 0
    assert "No subnet manager runs" in switch.swctl("show", "subnet").stdout

    other = idle_host(bed, "h1", SENDER)
    switch.swctl("set", "manager", *PATIENT.replace(" = ", "=").split())
    lids = wait_for_subnet(switch, c=2, h1=1, h2=1)
    assert f"{RECEIVER}" in switch.swctl("show", "subnet").stdout
    shown, manual = subnet(switch), (ROOT / "docs/subnet-manager.md").read_text()
    for field in [*shown, *shown["manager"], *shown["nodes"][0], *shown["ports"]["ib1"]]:
        assert field in ("version", "mode") or f"`{field}`" in manual
    sweeps = shown["manager"]["sweep_count"]
    switch.swctl("set", "switch", "fecn_threshold=8")
    assert via(switch, RECEIVER) == ["ib2"]
    assert subnet(switch)["manager"]["sweep_count"] == sweeps
    assert "lid" not in switch.swctl("show", "config").stdout
    assert "is managed" in switch.swctl("set", "lid", "9", "via=ib1", status=2).stderr

    switch.swctl("set", "partition", "red", "pkey=0x10", "full=h1")
    eventually(lambda: subnet(switch)["manager"]["sweep_count"] > sweeps, "it has swept again")
    assert wait_for_subnet(switch, c=2, h1=1, h2=1) == lids
    other.interrupt()
    Host(bed, "packet:h1", "--managed", "--vls", 2, sends=packets).finish()
    eventually(
        lambda: switch.drops().get("ingress_pkey_violation") == len(packets),
        "a limited member's full key is refused",
    )
    assert idle.interrupt()["received"]["packets"] == 0


@pytest.mark.slow
def test_a_switch_whose_process_starts_again_is_programmed_again(bed):
    cable(bed, "a1 h1", "a2 c1", "a3 c2")
    a, c = start(bed, "a"), start(bed, "c", "")
    idle_host(bed, "h1", SENDER)
    lids = wait_for_subnet(c, a=3, c=2, h1=1)
    assert sorted(via(c, SENDER)) == ["ib1", "ib2"]
    for process in ("control_pid", "dataplane_pid"):
        sweeps = subnet(c)["manager"]["sweep_count"]
        os.kill(a.json("status")[process], signal.SIGKILL)
        eventually(lambda: a.swctl("up", a.config, status=None).returncode == 0, "it is up again")
        eventually(lambda n=sweeps: subnet(c)["manager"]["sweep_count"] > n, "a trap has come")
        eventually(
            lambda: (
                {port["state"] for port in a.json("show", "ports")["ports"].values()} == {"active"}
            ),
            "its ports are active",
        )
        assert wait_for_subnet(c, a=3, c=2, h1=1) == lids
        assert via(a, SENDER) == ["ib1"]


@pytest.mark.slow
@pytest.mark.two_workers
def test_a_switch_with_two_workers_is_managed(bed):
    cable(bed, "c1 h1", "c2 h2")
    switch = start(bed, "c", "", two_workers())
    idle = [idle_host(bed, "h1", SENDER), idle_host(bed, "h2", RECEIVER)]
    wait_for_subnet(switch, c=2, h1=1, h2=1)
    carry(bed, switch, idle, c=2)
    switch.books()
