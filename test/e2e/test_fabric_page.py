"""The pages of `swctl fabric run --report` and `swctl fabric sweep --report`."""

import re

import pytest
from fabric_pages import CUTS, HASHED, INCAST, PAIRS, Page, example_page, run_page, sweep_page
from fabric_runs import MB, job, section, wire_us, write_fabric
from reporting import text_of
from support import swctl


def test_a_calm_run_has_nothing_wrong_and_the_same_bytes_again(tmp_path):
    page, _ = run_page(tmp_path, PAIRS)
    assert (page.verdict(), page.findings()) == ("Nothing went wrong", {})
    assert "8 hosts, 6 switches and 16 links" in text_of(page.page.find(".//header"))
    assert run_page(tmp_path, PAIRS)[0].path.read_bytes() == page.path.read_bytes()
    assert str(tmp_path) not in page.path.read_text()


def test_each_direction_has_the_load_of_the_report(tmp_path):
    page, report = run_page(tmp_path, job("incast", hosts="0, 1", target=4, size="2MB"))
    loads = page.loads()
    assert len(loads) == 2 * len(report["links"])
    for link in report["links"]:
        for side, percent in enumerate(link["utilisation_percent"]):
            _, drawn_percent = loads[link["ends"][side], link["ends"][1 - side]]
            assert drawn_percent == pytest.approx(percent, abs=0.51)
    assert loads["leaf1", "host4"][0] == "busy4" and loads["host2", "leaf0"][0] == "busy0"
    assert loads["host0", "leaf0"][0] == "busy2"  # a little under half


def test_a_deadlock_comes_first_with_its_cycle(tmp_path):
    page = example_page(tmp_path, "deadlock.ini", status=1)
    (headline, text), (second, _) = page.findings("error").items()
    assert headline.startswith("5 queues were in a deadlock") and second == "1 job did not finish"
    ring = {(f"ring{n}", f"ring{(n + 1) % 5}") for n in range(5)}
    assert set(re.findall(r"(\w+) → (\w+)", text)) == ring
    assert {tuple(sorted(link)) for link in page.loads("halo")} == {tuple(sorted(x)) for x in ring}


def test_drops_and_events_are_told_and_drawn(tmp_path):
    page, report = run_page(tmp_path, PAIRS, CUTS, convergence="5us")
    lost = report["drops"]["l3_egress_link_down"]
    assert (
        f"{lost} by spine0"
        in page.findings()[f"{lost} packets were dropped as l3_egress_link_down"]
    )
    assert f"Hosts sent {report['jobs']['j']['resent_packets']} packets again" in page.findings()
    assert "Events left 1 link down and 1 link slowed" in page.findings("note")
    dead = {link for link, (style, _) in page.loads().items() if style == "dead"}
    assert dead == {("leaf1", "spine0"), ("spine0", "leaf1")}
    assert set(page.loads("halo")) == {("leaf0", "spine1"), ("spine1", "leaf0")}
    assert "never 1.00 s, after the end down all of leaf0" in text_of(page.section("events"))


def test_pauses_are_a_warning_once_they_reach_a_switch(tmp_path):
    small = section("switch", buffer="2MiB")
    page, _ = run_page(tmp_path, INCAST, small, spines=1, leaf_speed="1600G")
    text = page.findings()["Pauses spread to 2 links between switches"]
    assert "spine0 → leaf1 was held" in text and "The likely root is leaf1 → host4" in text

    page, _ = run_page(tmp_path, job("incast", hosts="1-3", target=0, size="2MB"), small)
    assert (page.findings(), list(page.findings("note"))) == ({}, ["Pauses held 3 links"])


def test_on_infiniband_they_are_waits_for_credit(tmp_path):
    page, _ = run_page(tmp_path, INCAST, spines=1, mode="infiniband")
    assert any(
        headline.startswith("Waits for credit") for headline in page.findings("warning", "note")
    )
    swept = sweep_page(tmp_path, INCAST, flags=("--seeds", "1"), spines=1, mode="infiniband")
    assert swept.figure("Completion time") is not None
    assert not re.search(
        "Pause|ECN", text_of(page.page[1]).replace("FECN", "") + text_of(swept.page[1])
    )


def test_flows_that_collide_are_told(tmp_path):
    page, report = run_page(tmp_path, job("shift", offset=8, size="1MB"), **HASHED)
    [text] = page.findings().values()
    switch_links = [link for link in report["links"] if "host" not in link["ends"][0]]
    flows = max(max(link["tx_packets"]) for link in switch_links) // (MB // 4096)
    assert flows > 1 and f"had {flows}.0 times the mean load of the 8 links" in text


def test_so_they_are_when_congestion_control_leaves_all_links_idle_for_long(tmp_path):
    page, report = run_page(
        tmp_path, job("shift", offset=8, size="4MB"), congestion="dcqcn", **HASHED
    )
    assert max(max(link["utilisation_percent"]) for link in report["links"]) < 50
    assert list(page.findings()) == ["Packets queued for one link while others had room"]
    assert "busy4" in {style for style, _ in page.loads().values()}


def test_the_plot_of_completion_times_is_to_scale(tmp_path):
    jobs = [job("incast", f"j{n}", hosts=n, target=n + 2, size=f"{n + 1}MB") for n in (0, 1)]
    page, _ = run_page(tmp_path, *jobs)
    figure = page.figure("Flow completion times")
    [x_of_20us] = [float(text.get("x")) for text in figure.iter("text") if text.text == "20 µs"]
    for n, line in enumerate(figure.findall(".//path[@class='line']")):
        x = float(re.match(r"M([\d.]+)", line.get("d"))[1])
        assert 0 < x / x_of_20us * 20 - wire_us((n + 1) * MB) < 3
    assert n == 1


def test_the_plot_of_throughput_is_to_scale(tmp_path):
    page, _ = run_page(tmp_path, job("shift", offset=4, size="10MB", rate_limit="100G"))
    figure = page.figure("Payload delivered")
    y_of = {text.text: float(text.get("y")) - 4 for text in figure.findall(".//text[@class='end']")}
    steps = sorted(
        map(float, re.findall(r"V([\d.]+)", figure.find(".//*[@class='line']").get("d")))
    )
    gbps = 600 * (y_of["0"] - steps[len(steps) // 2]) / (y_of["0"] - y_of["600 Gb/s"])
    assert gbps == pytest.approx(8 * MB * 8 / 1000 / wire_us(4 * MB), rel=0.03)


def test_a_large_fabric_has_a_small_page_with_the_plane_that_matters(tmp_path):
    shape = {"topology": "fat-tree", "pods": 16, "leaves": 4, "spines": 4, "planes": 6}
    cut = section("event cut", plane=5, link="spine63 core15", action="down")
    page, _ = run_page(tmp_path, job("shift", offset=32, size="4KB"), cut, **shape)
    assert page.path.stat().st_size < 1 * MB
    captions = [caption.text.strip() for caption in page.section("topology").iter("figcaption")]
    assert [text for text in captions if "Plane" in text] == [f"Plane {n}" for n in (0, 1, 2, 5)]
    assert "Left out: 2 of the 6 planes" in text_of(page.section("topology"))
    dead = {link for link, (style, _) in page.loads().items() if style == "dead"}
    assert dead == {("plane5-spine63", "plane5-core15"), ("plane5-core15", "plane5-spine63")}
    assert len(page.page.findall(".//rect[@class='cell drop']")) == 2


def test_a_run_in_which_nothing_arrives_has_a_page(tmp_path):
    page, _ = run_page(tmp_path, PAIRS, time_limit="1ns", status=1)
    assert "time_limit" in page.findings()["1 job did not finish"]
    assert not re.search(r"\b(nan|inf)\b", page.path.read_text())


def test_a_failed_check_is_told_and_text_stays_text(tmp_path):
    path = write_fabric(tmp_path, PAIRS).rename(tmp_path / "<img src=x>&.ini")
    check = 'packets.sent == 0 and "</code><i>" != "x"'
    swctl("fabric", "run", path, "--report", tmp_path / "p.html", "--expect", check, status=1)
    page = Page(tmp_path / "p.html")
    assert page.page.find(".//h1").text == "Fabric run of <img src=x>&.ini"
    assert list(page.findings()) == [f"Expectation failed: {check}"]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["page.txt"], "must end in .html"),
        (["a.html", "--report", "b.html"], "given twice"),
        (["fabric.html"], "would replace the input"),
    ],
)
def test_a_page_that_would_do_harm_is_refused(tmp_path, names, message):
    path = write_fabric(tmp_path, PAIRS).rename(tmp_path / "fabric.html")
    done = swctl("fabric", "run", path, "--report", *names, cwd=tmp_path, status=2)
    assert message in done.stderr and list(tmp_path.iterdir()) == [path]


def test_a_sweep_has_its_variants_side_by_side(tmp_path):
    flags = ("--vary", "fabric spines=4,2,1", "--seeds", "3")
    page = sweep_page(tmp_path, PAIRS, flags=flags)
    assert page.verdict() == "Nothing went wrong"
    assert "9 runs of 3 variants" in text_of(page.page.find(".//header"))
    figure = page.figure("Completion time")
    names = [text.text for text in figure.iter("text") if "name" in text.get("class", "")]
    assert [name[-1] for name in names] == ["4", "2", "1"]
    widths = [float(bar.get("width")) for bar in figure.findall(".//rect[@class='span']")]
    assert [width / widths[2] for width in widths] == pytest.approx([1 / 4, 1 / 2, 1], abs=0.02)
    assert len(figure.findall(".//circle")) == 9
    assert len(page.figure("Throughput").findall(".//path[@class='line']")) == 3
    again = sweep_page(tmp_path, PAIRS, flags=(*flags, "--jobs", "1"))
    assert again.path.read_bytes() == page.path.read_bytes()


def test_a_sweep_names_the_runs_that_did_not_finish(tmp_path):
    flags = ("--vary", "fabric time_limit=10us,1s", "--seeds", "7,9")
    page = sweep_page(tmp_path, PAIRS, flags=flags, status=1)
    assert "10us with seed 9 came to its time limit" in page.findings()["2 runs did not finish"]
    figure = page.figure("Completion time")
    assert "did not finish" in text_of(figure) and len(figure.findall(".//circle")) == 2


def test_a_sweep_says_what_it_leaves_out(tmp_path):
    sizes = ",".join(f"{n}KB" for n in range(1, 67))
    page = sweep_page(tmp_path, PAIRS, flags=("--vary", f"job j size={sizes}"))
    assert "Left out: 2 runs of variants after the first 64" in text_of(page.section("variants"))
    assert len(page.figure("Completion time").findall(".//circle")) == 64
