"""Runs a replay with --report, and reads the page and the series."""

import csv
import xml.etree.ElementTree as ET

import replaying_infiniband as ib
from frames import write_pcap
from packets import write_erf_pcap
from replaying import Results, prepare, router, stream
from support import swctl

PAYLOAD = 1168
FRAME_BYTES = 1226  # with its 24 bytes of overhead, 1 us at 10G
LOSSLESS = "qos = roce-lossless\nbuffer = 2MiB"
LOSSY = "qos = roce-lossy\nbuffer = 2MiB"
STORM = (
    "--inject",
    "pause-storm swp3 at=100us for=5ms",
    "--inject",
    "link-flap swp1 at=4ms for=1ms",
)
WATCHED = "[watchdog]\ndetect = 1ms\nrestore = 1ms\n[telemetry]\nflows = 64"
HOSTILE = "<script>alert(1)</script>&\"'"


def text_of(element):
    return " ".join(" ".join(element.itertext()).split())


class Markup:
    def read_page(self, path):
        self.path = path
        self.page = ET.parse(path).getroot()  # so the page must be well formed
        ids = [element.get("id") for element in self.page.iter() if element.get("id")]
        assert len(ids) == len(set(ids))
        assert {link.get("href")[1:] for link in self.page.iter("a")} <= set(ids)

    def section(self, name):
        return self.page.find(f".//section[@id='{name}']")

    def verdict(self):
        return self.section("findings").find(".//h2").text

    def findings(self, *gravities):
        """The whole text of each, by its headline."""
        return {
            finding.find("h3").text: text_of(finding)
            for finding in self.page.iter("article")
            if finding.get("class").split()[1] in (gravities or ("error", "warning"))
        }


class Report(Results, Markup):
    def __post_init__(self):
        super().__post_init__()
        self.read_page(self.folder / "report.html")
        with open(self.folder / "series.csv", newline="") as file:
            self.headers, *rows = csv.reader(file, strict=True)
        columns = zip(*([int(cell) if cell else None for cell in row] for row in rows), strict=True)
        self.series = dict(zip(self.headers, columns, strict=True))
        assert len(self.series) == len(self.headers) and len(rows) <= 1024
        assert self.series["start_ns"] == (0, *self.series["end_ns"][:-1])

    def slices(self, name):
        return list(zip(*(self.series[key] for key in ("start_ns", "end_ns", name)), strict=True))

    def total(self, name):
        return sum(self.series.get(name, ()))


def report(parent, config, inputs, *flags, queued=0, **options):
    write = write_erf_pcap if "mode = infiniband" in config else write_pcap
    words = prepare(parent, config, inputs, write)
    done = swctl(*words, *flags, "--report", words[-1] / "report.html", **options)
    return Report(words[-1], done.stdout, done.stderr, queued)


def roce(source, target, count, **timing):
    """Priority 3, open to marks."""
    return stream(source, target, count, PAYLOAD, dscp=26, ecn=2, **timing)


def two_into_one(switch="", more="", count=1000, **timing):
    """Two senders at the full 10G into a 10G port, for `count` microseconds."""
    inputs = {f"swp{n}": roce(n, 3, count, **timing) for n in (1, 2)}
    return router("10G", "10G", "10G", switch=switch, more=more), inputs


def crowd(ports=64):
    """Each host sends in four classes to one port after another, and three others do the same."""
    inputs = {
        f"swp{n}": [
            record
            for turn in range(1, 5)
            for priority in range(4)
            for record in stream(
                n, ((n - 1) // 4 * 4 + 3 + turn) % ports + 1, 10, PAYLOAD, dscp=8 * priority
            )
        ]
        for n in range(1, ports + 1)
    }
    return router(*["10G"] * ports, switch="buffer = 1MiB"), inputs


def ecmp():
    route = "[route 10.9.0.0/16]\nvia = 10.0.2.2, 10.0.3.2\nweights = 3, 1\nbalance = round-robin"
    config = router("10G", "10G", "10G", more=f"{route}\neligible = all")
    return config, {"swp1": stream(1, "10.9.0.1", 400, PAYLOAD)}


def slow_receiver():
    config = ib.switch("SDR", "SDR", "SDR", more="[vl ib3 0]\nreceiver_rate = 2G")
    config = config.replace("[port ib1]", "fecn_threshold = 8\n[port ib1]")
    return config, {f"ib{n}": ib.stream(n, 3, 200) for n in (1, 2)}


def hostile_names(parent):
    """Of the switch, its files and an expectation. All other names are letters and digits."""
    words = prepare(parent, router("8G", "8G"), {"swp1": roce(1, 2, 1)})
    config_path = words[1].rename(parent / "<img src=x>.ini")
    capture = (words[1].parent / "in0.pcap").rename(parent / "<u>\udcff\x1b.pcap")
    swctl(
        *("replay", config_path, "--in", f"swp1={capture}", "--out", words[-1]),
        *("--set", f"switch name={HOSTILE}", "--report", words[-1] / "report.html"),
        *("--expect", 'packets.sent == 0 and "</code><i>" != "x"'),
        status=1,
        errors="replace",
    )
    return Report(words[-1])
