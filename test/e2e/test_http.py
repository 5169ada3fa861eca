"""Prometheus metrics and JSON over HTTP, and the guards of that server."""

import contextlib
import fnmatch
import json
import os
import re
import signal
import subprocess
import urllib.parse

import ib_testbed
import pytest
from frames import roce, udp
from monitored import (
    HOSTILE_NAME,
    HTTP,
    HTTP_PORT,
    IDLE,
    connect,
    fetch,
    fetch_json,
    infiniband,
    overloaded,
    scrape,
    start,
)
from support import ROOT, need
from test_wjh import DOOMED, PASSING, Router
from testbed import eventually

MANUAL = (ROOT / "docs/monitoring.md").read_text()
MOST_CLIENTS = 32


def listeners(bed):
    lines = bed.switches.run(need("ss"), "-Hlntu").stdout.splitlines()
    return [line.split()[4] for line in lines]


def total(samples, name):
    return sum(value for series, value in samples.items() if series.startswith(name + "{"))


def check_documented(samples):
    patterns = re.findall(r"`([a-z_*]+)`", "".join(re.findall(r"^\| `[^|]*", MANUAL, re.M)))
    for name in {series.split("{")[0] for series in samples}:
        assert any(fnmatch.fnmatch(name, pattern) for pattern in patterns), name


@pytest.mark.slow
def test_ethernet_metrics_are_what_was_sent(bed):
    bed.switches.ip("link set lo up")
    # Two frames of 1058 bytes take five cells each, and fill the queue, which a storm holds.
    router = Router(bed, HTTP + "[priority 0]\npfc = on\n[queue swp2 0]\nlimit = 2560B\n")
    router.switch.swctl("set", "port", "swp1", "flow_control=off", "speed=1G")
    router.switch.swctl("inject", "pause-storm", "swp2")
    router.send(*(roce(PASSING, psn, bytes(1000)) for psn in range(5)), udp(DOOMED, 9, bytes(58)))

    held = scrape(bed)
    expected = {
        "dataplane_up": 1,
        "packets_queued": 2,
        'port_speed_bytes_per_second{port="swp1"}': 125e6,
        'port_rx_packets_total{port="swp1"}': 6,
        'port_rx_bytes_total{port="swp1"}': 5 * 1058 + 100,
        'port_rx_drops_total{port="swp1"}': 1,
        'port_tx_drops_total{port="swp2"}': 3,
        'queue_used_bytes{port="swp2",queue="0"}': 2560,
        'queue_paused{port="swp2",queue="0"}': 1,
        'queue_tail_drops_total{port="swp2",queue="0"}': 3,
        'pool_used_descriptors{pool="egress"}': 2,
        'drops_total{reason="tail_drop",group="buffer",severity="warning"}': 3,
        'drops_total{reason="early_drop",group="buffer",severity="warning"}': 0,
    }
    assert {series: held[series] for series in expected} == expected
    assert total(held, "drops_total") == held["packets_dropped_total"] == 4

    router.switch.swctl("inject", "clear", "swp2")
    eventually(lambda: router.switch.port("swp2")["queues"][0]["tx_packets"] == 2, "both have left")
    freed = scrape(bed, lint=True)
    queue = 'port="swp2",queue="0"'
    assert freed[f"queue_tx_bytes_total{{{queue}}}"] == 2 * 1058
    assert freed[f"queue_peak_bytes{{{queue}}}"] == 2560
    assert freed[f"queue_occupancy_bytes_sum{{{queue}}}"] == 2560 + 1280
    limits = ("1024", "2048", "4096", "+Inf")
    buckets = [freed[f'queue_occupancy_bytes_bucket{{{queue},le="{le}"}}'] for le in limits]
    assert buckets == [0, 1, 2, 2]

    mean_ns = router.switch.json("show", "latency")["latency"]["swp2"]["0"]["mean_ns"]
    assert freed[f"queue_latency_seconds_sum{{{queue}}}"] == pytest.approx(2 * mean_ns / 1e9)
    paused_ns = router.switch.port("swp2")["priorities"][0]["paused_ns"]
    seconds = freed['pfc_paused_seconds_total{port="swp2",priority="0"}']
    assert 0 < seconds == pytest.approx(paused_ns / 1e9)
    check_documented(freed)


@pytest.mark.slow
def test_infiniband_metrics_are_what_was_sent(bed):
    switch = infiniband(bed, HTTP)
    sent, lost = ib_testbed.stream(1, 9, (1,)), ib_testbed.stream(1, 7)[:3]
    ib_testbed.Host(bed, "packet:h1", sends=lost + sent).finish()
    eventually(lambda: switch.port("ib2")["counters"]["PortXmitPkts"] == len(sent), "all left")

    samples = scrape(bed, lint=True)
    expected = {
        'ib_port_state_info{port="ib2",state="active"}': 1,
        'ib_xmit_bytes_total{port="ib2"}': sum(len(each) - 2 for each in sent),  # not the VCRC
        'vl_tx_packets_total{port="ib2",vl="0"}': 0,
        'vl_tx_packets_total{port="ib2",vl="1"}': len(sent),
        'vl_latency_seconds_count{port="ib2",vl="1"}': len(sent),
        'vl_buffer_size_bytes{port="ib1",vl="1"}': 32 * 1024,
        'drops_total{reason="dlid_unmapped",group="infiniband",severity="warning"}': len(lost),
    }
    assert {series: samples[series] for series in expected} == expected
    check_documented(samples)


def test_every_scrape_under_load_balances(bed):
    overloaded(bed, HTTP)
    for _ in range(5):
        count = scrape(bed)
        gone = sum(count[f"packets_{fate}_total"] for fate in ("sent", "dropped", "consumed"))
        came = count["packets_received_total"] + count["packets_generated_total"]
        assert came == gone + count["packets_queued"]
        assert total(count, "drops_total") == count["packets_dropped_total"]
    assert count["packets_dropped_total"] > 0


def test_the_json_is_that_of_swctl(bed):
    switch = start(bed, IDLE + HTTP)
    paths = fetch_json(bed, "/")["paths"]
    table = (ROOT / "docs/swctl.md").read_text().split("## Views")[1].split("\n## ")[0]
    views = re.findall(r"^\| `(\w+)` \|", table, re.M)[1:]
    assert sorted(paths) == sorted(["/metrics", "/status", *(f"/show/{view}" for view in views)])
    for view in views:
        served, shown = fetch_json(bed, f"/show/{view}?x=1"), switch.json("show", view)
        assert served | {"workers": 0} == shown | {"workers": 0}  # whose gaps change
    assert fetch_json(bed, "/status")["dataplane_pid"] == switch.dataplane_pid()

    head = fetch(bed, "/show/config", "HEAD")
    assert int(head.headers["Content-Length"]) == len(fetch(bed, "/show/config").text)


@pytest.mark.slow
def test_a_name_stays_text(bed):
    switch = start(bed, f"[switch]\nname = {HOSTILE_NAME}\n" + IDLE + HTTP)
    [series] = (each for each in scrape(bed, lint=True) if each.startswith("switch_info"))
    assert series.startswith('switch_info{name="a\\"} 1\\\\n\\\\<é>",mode="ethernet"')
    assert fetch_json(bed, "/status")["name"] == HOSTILE_NAME
    assert "a name starts with a letter" in switch.swctl("set", "port", 'p"}', status=2).stderr
    assert "control character" in switch.swctl("set", "switch", "name=\x1b[2J", status=2).stderr


def test_it_is_off_by_default_and_then_on_loopback(bed):
    switch = start(bed, IDLE)
    assert listeners(bed) == []
    switch.swctl("set", "http", f"port={HTTP_PORT}")
    assert listeners(bed) == [f"127.0.0.1:{HTTP_PORT}"]

    assert "anyone" in switch.swctl("set", "http", "address=0.0.0.0").stderr
    assert listeners(bed) == [f"0.0.0.0:{HTTP_PORT}"]
    assert scrape(bed)["dataplane_up"] == 1

    bed.switches.sysctl("ipv6/conf/lo/disable_ipv6", 0)
    switch.swctl("set", "http", "address=::1")
    assert fetch(bed, "/status", address="::1").status == 200
    switch.swctl("set", "http", "enabled=off")
    assert listeners(bed) == []


def test_a_port_that_is_taken_refuses_the_whole_change(bed):
    switch = start(bed, IDLE + HTTP)
    other = bed.switches.socket()
    other.bind(("127.0.0.1", 9200))
    other.listen()
    switch.config.write_text("[switch]\nname = new\n" + IDLE + "[http]\nport = 9200\n")
    refusal = switch.swctl("apply", switch.config, status=3).stderr
    assert "cannot listen on 127.0.0.1:9200: Address already in use" in refusal
    assert fetch_json(bed, "/status")["name"] == "sluice"


def test_it_only_reads_and_only_under_its_own_names(bed):
    switch = start(bed, IDLE + HTTP)
    for method in ("POST", "PUT", "DELETE", "PATCH", "OPTIONS", "TRACE"):
        response = fetch(bed, "/show/config", method)
        assert (response.status, response.headers["Allow"]) == (405, "GET, HEAD"), method
    for path in ("/down", "/show/", "/show/../status", "/show/<b>"):
        response = fetch(bed, path)
        assert response.status == 404 and "no such path" in json.loads(response.text)["error"]

    def status_as(host):
        return fetch(bed, "/status", headers={"Host": host}).status

    names = ("localhost:9100", "leaf.test:9100", "LEAF.test.", "leaf.test.example", "[::1]:9100")
    assert [status_as(name) for name in names] == [200, 403, 403, 403, 200]
    switch.swctl("set", "http", "hosts=spine.test,leaf.test")
    assert [status_as(name) for name in names] == [200, 200, 200, 403, 200]


def first_line_for(bed, request):
    with connect(bed) as client:
        with contextlib.suppress(ConnectionError):
            client.sendall(request)
        return client.recv(100).split(b"\r\n")[0].decode()


def test_bad_and_oversized_requests_are_refused(bed):
    start(bed, IDLE + HTTP)
    get = b"GET /status HTTP/1.1\r\n"
    for request, status in (
        (get + b"X: " + b"x" * 7000 + b"\r\n\r\n", "200"),
        (get + b"X: " + b"x" * 9000, "400"),
        (get + b"X: x\r\n" * 3000, "400"),
        (b"GET /" + b"x" * 9000, "400"),
        (get + b"Content-Length: 1000000000\r\n\r\n", "413"),
        (b"\x16\x03\x01\0\xff\r\n\r\n", "400"),
    ):
        assert first_line_for(bed, request).split()[1] == status, request[:40]
    assert scrape(bed)["dataplane_up"] == 1


def test_slow_clients_hold_nobody_up(bed):
    switch = start(bed, "[port swp1-32]\ndevice = null:\n" + HTTP)
    descriptors = f"/proc/{switch.json('status')['control_pid']}/fd"
    usual = len(os.listdir(descriptors))
    clients = [connect(bed) for _ in range(2 * MOST_CLIENTS)]
    for client in clients[0::4]:
        client.sendall(b"GET /metr")
    for client in clients[1::4] + clients[2::4]:
        client.sendall(b"GET /metrics HTTP/1.1\r\n\r\n")  # and never reads
    for client in clients[2::4]:
        client.close()

    switch.swctl("set", "port", "swp1", "speed=8M")
    assert scrape(bed)['port_speed_bytes_per_second{port="swp1"}'] == 1e6
    assert len(os.listdir(descriptors)) <= usual + MOST_CLIENTS + 1
    assert clients[0].recv(1) == b""

    switch.swctl("unset", "http")
    eventually(lambda: len(os.listdir(descriptors)) < usual, "all connections are closed")


def test_it_outlives_either_process(bed):
    switch = start(bed, IDLE + HTTP)
    running = f"{switch.socket}.running.ini"
    os.kill(switch.dataplane_pid(), signal.SIGKILL)
    eventually(lambda: scrape(bed) == {"dataplane_up": 0}, "the dataplane is missed")
    response = fetch(bed, "/show/ports")
    assert response.status == 503 and "dataplane" in json.loads(response.text)["error"]
    switch.swctl("up", running)
    assert scrape(bed)["dataplane_up"] == 1

    os.kill(switch.json("status")["control_pid"], signal.SIGKILL)
    eventually(lambda: listeners(bed) == [], "the control process has gone")
    switch.swctl("up", running)
    assert scrape(bed)["dataplane_up"] == 1


@pytest.mark.slow
def test_a_hung_dataplane_is_down(bed):
    switch = start(bed, IDLE + HTTP)
    with switch.frozen():
        assert scrape(bed) == {"dataplane_up": 0}
    assert scrape(bed)["dataplane_up"] == 1


@pytest.mark.slow
def test_prometheus_answers_the_queries_of_the_manual(bed, tmp_path):
    switch = overloaded(bed, HTTP + "[priority 0]\npfc = on\n")
    switch.swctl("set", "switch", f"name={HOSTILE_NAME}")
    [job] = re.findall(r"```yaml\n(.*?)```", MANUAL, re.S)
    (tmp_path / "prometheus.yml").write_text("global:\n  scrape_interval: 500ms\n" + job)
    bed.switches.spawn(
        need("prometheus"),
        f"--config.file={tmp_path}/prometheus.yml",
        f"--storage.tsdb.path={tmp_path}/data",
        "--web.listen-address=127.0.0.1:9090",
        stderr=subprocess.DEVNULL,
    )

    def query(text):
        with contextlib.suppress(ConnectionRefusedError):
            response = fetch(bed, "/api/v1/query?query=" + urllib.parse.quote(text), port=9090)
            if response.status != 503:  # while it starts
                return json.loads(response.text)["data"]["result"]
        return []

    drops, pauses, latency = re.findall(r"\? \| `(.*)` \|", MANUAL)
    rows = eventually(lambda: query(drops), "there have been two scrapes")
    assert "blackhole_route" in [row["metric"]["reason"] for row in rows]
    assert query("sluice_switch_info")[0]["metric"]["name"] == HOSTILE_NAME
    [row] = query(latency)
    assert row["metric"]["port"] == "swp2" and float(row["value"][1]) > 0

    switch.swctl("inject", "pause-storm", "swp2")
    [row] = eventually(lambda: query(pauses), "the pause is seen")
    assert (row["metric"]["port"], row["metric"]["priority"]) == ("swp2", "0")
