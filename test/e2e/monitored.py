"""Switches to be watched, and an HTTP client on the loopback of the test's namespace."""

import http.client
import json
import re
import socket

import ib_testbed
from frames import roce, udp
from support import need, run
from test_wjh import DOOMED, PASSING, ROUTER
from testbed import write_pcap

HTTP_PORT = 9100
HTTP = f"[http]\nport = {HTTP_PORT}\n"
IDLE = "[port swp1-2]\ndevice = null:\n"
HOSTILE_NAME = 'a"} 1\\n\\<é>'


def start(bed, config):
    bed.switches.ip("link set lo up")
    return bed.start(config)


def overloaded(bed, more=""):
    """Takes 100M of 1058-byte frames: a tenth for a blackhole, the rest for a 50M port."""
    frames = [roce(PASSING, psn, bytes(1000)) for psn in range(9)] + [udp(DOOMED, 9, bytes(1016))]
    loop = write_pcap(bed.folder / "loop.pcap", frames)
    ports = ROUTER.replace("packet:p1", f"pcap-loop:{loop}\nspeed = 100M")
    ports = ports.replace("packet:p2", "null:\nspeed = 50M")
    return start(bed, ports + "[queue swp2 0]\nlimit = 100KB\n" + more)


def infiniband(bed, more=""):
    """LID 9 is on ib2, whose host receives. The host h1 on ib1 is the test's to start."""
    ib_testbed.cable(bed, "a1 h1", "a2 h2")
    lanes = "[port ib1-2]\nvls = 2\ncredit_update_period = 4ms\n"
    switch = start(bed, ib_testbed.config(["packet:a1", "packet:a2"], {9: "ib2"}, lanes + more))
    ib_testbed.Host(bed, "packet:h2")
    ib_testbed.wait_until_active(switch, "ib2")
    return switch


def connect(bed, port=HTTP_PORT, address="127.0.0.1"):
    client = bed.switches.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    client.connect((address, port))
    return client


def fetch(bed, path, method="GET", headers=None, port=HTTP_PORT, address="127.0.0.1"):
    """Returns the response, with its body in `text`."""
    connection = http.client.HTTPConnection(address, port)
    with connect(bed, port, address) as connection.sock:
        connection.request(method, path, headers=headers or {})
        with connection.getresponse() as response:
            response.text = response.read().decode()
    return response


def fetch_json(bed, path, **options):
    response = fetch(bed, path, **options)
    assert response.status == 200, response.text
    return json.loads(response.text)


def scrape(bed, lint=False):
    """Returns each sample's value under its text, without the prefix."""
    response = fetch(bed, "/metrics")
    assert response.status == 200
    assert response.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    if lint:
        run(need("promtool"), "check", "metrics", input=response.text)
    lines = [line for line in response.text.split("\n")[:-1] if not line.startswith("#")]
    pairs = (re.fullmatch(r"sluice_(.*) (\S+)", line).groups() for line in lines)
    samples = {series: float(value) for series, value in pairs}
    assert len(samples) == len(lines), "a series is there twice"
    return samples
