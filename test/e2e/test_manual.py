"""The manual's commands do what its pages say, and its links lead somewhere.

Each block of shell commands is in WALKS, which types it as it stands, or in NOT_RUN.
"""

import functools
import os
import re
import shlex
from dataclasses import dataclass

import pytest
from manual import PAGES, Terminal, anchors_in, blocks_in, prose_of, shell_blocks
from support import ROOT, need, swctl

BLOCKS = shell_blocks()


class Page:
    """A step that types a block of the manual. Its output must have each of the patterns.

    `then` is typed after the block, to look at what that did. `failures` is how many of the
    commands end with status 1. Any output that the block shows is compared too.
    """

    def __init__(self, name, *patterns, then="", failures=0):
        self.name = os.path.normpath(f"docs/{name}")
        self.patterns, self.then, self.failures = patterns, then, failures

    def commands(self):
        return BLOCKS[self.name].commands + self.then

    def check(self, printed):
        block, said = BLOCKS[self.name], f"{self.name} printed:\n{printed}"
        printed, failures = re.subn(r"(?m)^exit status 1\n", "", printed)
        assert failures == self.failures, said
        assert block.shown or self.patterns, "a step must check something"
        assert block.shown is None or block.agrees_with(printed), said
        for pattern in self.patterns:
            assert re.search(pattern, printed, re.MULTILINE), f"no {pattern!r}; {said}"


@dataclass
class Given:
    """A step that makes what a page takes the reader to have."""

    script: str

    def commands(self):
        return self.script

    def check(self, printed):
        assert "exit status" not in printed, self.script


def file(name, text):
    return Given(f"printf %s {shlex.quote(text)} >{name}")


def switch(config):
    return Given(f"printf %s {shlex.quote(config)} >given.ini; swctl up given.ini")


def veths(*pairs):
    words = "mtu 4200 up type veth peer name"
    return Given("\n".join(f"ip link add {a} {words} {b}; ip link set {b} up" for a, b in pairs))


def output_in(page, number):
    """For a page that has a command's output in a block of its own."""
    return re.escape(blocks_in(f"docs/{page}", "text")[number])


def walk(name, *steps, live=False, needs=(), slow=False):
    return pytest.param(steps, live, needs, id=name, marks=[pytest.mark.slow] if slow else [])


def ports(*names):
    return "".join(f"[port {name}]\ndevice = null:\n" for name in names)


PUBLISHED_TABLE = re.search(r"(?ms)^\| Exp.*", (ROOT / "docs/published.md").read_text())[0]
ANSWERED = "1 packets transmitted, 1 received"
NO_LINKS_LEFT = {"then": "echo links: $(ip -o link | wc -l)"}
TESTBED = [
    Page("testbed.md#two-hosts-in-network-namespaces", "host2", then="ip netns list"),
    Page("testbed.md#two-hosts-in-network-namespaces 2", ANSWERED, r"^swp2 +up +200M"),
]

WALKS = [
    walk(
        "index",
        Given("PATH=/usr/bin:/bin"),
        Page("README.md#typing-the-commands", r"^swctl \(Sluice\) \d"),
    ),
    walk(
        "readme-replay",
        Page("../README.md#sluice 2", "^Dropped +1 ", "^blackhole_route.*: Its route"),
        needs=["tshark"],
    ),
    walk(
        "readme-fabric",
        Page("../README.md#sluice 3", "^Job model: training", "^Ours is the mean over seeds 1-3"),
        slow=True,
    ),
    walk(
        "replay",
        Page("replay.md#replay", output_in("replay.md", 0)),
        Page("replay.md#results", r"(^swp1\t.*\n){4}"),
        Page(
            "replay.md#one-capture-with-both-directions",
            "^Dropped   none",
            r"^swp1 4\nswp2 4$",
            then="for p in swp1 swp2; do echo $p $(tshark -r out/$p.pcap | wc -l); done",
        ),
        Page("replay.md#infiniband", output_in("replay.md", 1)),
        Page("ci.md#replay-as-a-ci-gate", output_in("ci.md", 0), failures=1),
        needs=["tshark"],
    ),
    walk(
        "testbed",
        *TESTBED,
        Page(
            "testbed.md#two-hosts-in-network-namespaces 3",
            r"^50 packets transmitted, \d+ received",
            "tail_drop .* queue 0 of swp2 held",
        ),
        Page("testbed.md#two-hosts-in-network-namespaces 4", r"\A\Z", then="ip netns list"),
        live=True,
    ),
    walk("diff", *TESTBED, Page("operations.md#comparing-and-saving", failures=1), live=True),
    walk(
        "acl-and-wjh",
        *TESTBED,
        Page(
            "acl.md#changing-and-watching",
            r"^tenant +10 +2 .* permit",
            r"^tenant +15 +0 .* drop +protocol=tcp destination_port=22",
            "^lists: 0",
            then=r"echo lists: $(swctl show config | grep -c '^\[acl' || true)",
        ),
        Page(
            "wjh.md#capturing-traffic",
            "Echo .ping. re",
            "^icmp: 4",
            then="echo icmp: $(tshark -r ping.pcapng -Y icmp | wc -l)",
        ),
        Page(
            "wjh.md#capturing-traffic 2",
            "sluice-swp2",
            then="~/.config/wireshark/extcap/sluice --extcap-interfaces",
        ),
        Page(
            "wjh.md#injecting-faults",
            "bit-errors swp1 rate=",
            r'"faults": ?\[\s*\]',
            then="swctl inject --json",
        ),
        live=True,
        needs=["tshark"],
    ),
    walk(
        "fabric",
        Page("fabric.md#a-first-study"),
        Page("fabric.md#a-first-study 2"),
        Page("fabric.md#deadlocks", failures=1),
        Page("fabric.md#captures", "RRoCE .* RDMA Write"),
        Page("fabric.md#expectations", "^Checks +4 passed", 'failures="0"', then="cat junit.xml"),
        needs=["tshark"],
    ),
    walk(
        "fabric-sweeps",
        Page("fabric-sweeps.md#sweeps"),
        Page(
            "fabric-sweeps.md#on-other-machines",
            "^8 runs, with seeds 1-4",
            '^"hashed",4,4,',
            then="cat table.csv",
        ),
        Page(
            "fabric-sweeps.md#published-against-ours",
            "^One InfiniBand flow",
            "Queues in a credit loop",
            r"^\| Times slower when hashed \|",
            "^Variant ",
        ),
        needs=["parallel"],
    ),
    walk(
        "published",
        Page("published.md#published-results", re.escape(PUBLISHED_TABLE)),
        slow=True,
    ),
    walk(
        "fabric-check",
        Page("fabric-check.md#checking-a-fabric", failures=1),
        Page("fabric-check.md#credit-loops", failures=1),
        Page("fabric-sites.md#names"),
    ),
    walk(
        "fabric-sites",
        # A served site stands for the reader's.
        Given("swctl fabric serve conf/fabric/site/site.ini"),
        Given("ibnetdiscover() { swctl ib exec ibnetdiscover; }"),
        Given("dump_fts() { swctl ib exec dump_fts; }"),
        Page("fabric-sites.md#real-sites", "leaf1", then="swctl down; cat tables.txt"),
        Page(
            "fabric-sites.md#real-sites 2",
            "routed by tables",
            "^  gpu02-mlx5_1 port 1 .* 2xNDR",
            "^Job a: all-to-all, 30 flows",
            r"(^Switch\t.*\n){4}",
            failures=1,
        ),
        needs=["dump_fts"],
    ),
    walk(
        "fabric-infiniband",
        Page("fabric-infiniband.md#infiniband-fabrics", "^Job crowd: incast", "^Job bisection"),
        Page("fabric-infiniband.md#credit-loops", failures=1),
        Page("fabric-infiniband.md#captures", "LID: 1 .* InfiniBand"),
        Page("reduction.md#values", "^ +Checked .* all right", "host0-leaf0.pcap", then="ls out"),
        Page("subnet-manager.md#standbys", output_in("subnet-manager.md", 0)),
        needs=["tshark"],
    ),
    walk(
        "opensm",
        Page(
            "opensm.md#opensm-and-the-diagnostic-tools",
            "^To ca ",
            r"^PortXmitPkts:\.+[1-9]",
            "^Job shift: shift, 8 flows",
        ),
        Page("opensm.md#when-the-jobs-run", "(?s)(^Job shift: shift, 8 flows.*){2}", r"Down/"),
        needs=["opensm", "perfquery"],
    ),
    walk(
        "infiniband",
        Page("infiniband.md#a-first-replay"),
        Page("infiniband.md#a-first-replay 2"),
    ),
    walk(
        "infiniband-live",
        Page(
            "infiniband-live.md#an-incast-through-two-switches",
            "^ib3 ",
            then="swctl --socket /run/a.sock show ports",
        ),
        Page(
            "infiniband-live.md#an-incast-through-two-switches 2",
            "^Received  10240 packets",
            "^ib3 +0 ",
        ),
        Page("infiniband-live.md#in-wireshark", "Normal Flow Control VL=0"),
        Page("infiniband-live.md#an-incast-through-two-switches 3", "^links: 1$", **NO_LINKS_LEFT),
        live=True,
        needs=["tshark"],
    ),
    walk(
        "subnet-manager-live",
        Page(
            "subnet-manager.md#on-live-switches",
            "LID       5\nSent      0 packets\nReceived  512 packets",
            r"^b +switch +\d+ ",
            "^links: 1$",
            **NO_LINKS_LEFT,
        ),
        live=True,
    ),
    walk("p4", Page("p4.md#running-one"), needs=["tshark"]),
    walk(
        "p4-live",
        *TESTBED,
        Page("p4.md#on-a-live-switch", ANSWERED, r"^cords +table +2 +512 +[1-9]"),
        Page(
            "p4.md#swctl-p4",
            "^match 10.8.0.0/16 action ipv4_via next_hop 3",
            "^default action hand_on",
            r"\A(?![\s\S]*10\.9\.0\.0)",
            f"^ *1 +{0x020000000001}$",
        ),
        live=True,
    ),
    walk(
        "live-host",
        Page(
            "live-host.md#an-incast",
            *[rf"^10.0.{n}.2 +write +in +done +9.54 MiB" for n in (1, 2)],
            "^swp3 +3 +yes",
            "^links: 1$",
            **NO_LINKS_LEFT,
        ),
        live=True,
    ),
    walk(
        "settings",
        switch(
            "[switch]\nqos = roce-lossless\n"
            + ports("swp1-3")
            + "[port swp1]\naddress = 10.0.3.1/24\n[port swp2]\naddress = 10.0.4.1/24\n"
        ),
        Page(
            "configuration.md#settings",
            r"^\[queue 3\]\necn_max = 400KB\n",
            r"^\[route 10.9.0.0/16\]",
            r"\A(?![\s\S]*(swp3|swp1-3|ecn_min))",
            then="swctl show config",
        ),
        live=True,
    ),
    walk(
        "devices",
        veths(("eth0", "far")),
        switch("[port swp1]\ndevice = xdp:eth0\nmtu = 1500\n"),
        Page("xdp.md#what-is-left-to-linux", "tcp.* 22 ", "udp.* 319", then="swctl show xdp --all"),
        Given("swctl down"),
        veths(("p1", "p2")),
        switch("[port swp1]\ndevice = packet:p1\n[port swp2]\ndevice = packet:p2\nenabled = off\n"),
        Page("nics.md#probing"),
        Given("swctl down"),
        switch("[switch]\nqos = roce-lossless\n" + ports("swp1")),
        Page("guests.md#by-a-tap", "^swp2 ", then="swctl show ports"),
        Page(
            "guests.md#soft-roce 2",
            "^speed = 1M",
            "^ecn_min = 4KB",
            then="swctl show config",
        ),
        Page(
            "frr.md#what-comes-from-linux",
            r"^\[kernel-routes\]\nbalance = adaptive\neligible = roce",
            then="swctl show config",
        ),
        live=True,
    ),
    walk(
        "import",
        file("config_db.json", '{"PORT": {"Ethernet0": {"speed": "100000"}}}'),
        file("commands.txt", "nv set interface swp7 link speed 100G\n"),
        Page("import.md#a-switch", r"^\[port swp7\]", then="cat leaf.ini"),
        file("topology.txt", "3 1 2\n2\n0 2 100Gbps 0.001ms 0\n1 2 100Gbps 0.001ms 0\n"),
        file("flow.txt", "1\n0 1 3 100 1000 2\n"),
        file("config.txt", "CC_MODE 3\n"),
        file("incast.cm", "Nodes 16\nConnections 1\n1->0 start 0 size 1000\n"),
        file("topology.dot", 'graph g { "leaf01":"swp1" -- "spine01":"swp1" }\n'),
        Page("import.md#a-fabric", "^Job ", then="swctl fabric run fabric.ini"),
    ),
    walk(
        "report",
        Page("report.md#a-replay", "headroom|tail_drop", then="cat out/report.html", failures=1),
        Page("report.md#a-fabric", "<svg", "spine0", then="cat run.html"),
        Page("report.md#a-sweep", "^6 runs", "<svg", then="cat sweep.html"),
    ),
    walk(
        "trace-and-wjh",
        Page("trace.md#swctl-trace"),
        Page(
            "trace.md#swctl-gen",
            r"^roce.pcap\tether\t\d{5}\nib.pcap\terf\t512\nstorm.pcap\tether\t\d{4}$",
            then="capinfos -TrEc roce.pcap ib.pcap storm.pcap",
        ),
        Page("wjh.md#events"),
        needs=["capinfos"],
    ),
]

NOT_RUN = {
    "docs/operations.md#leaving-a-switch-running": "it needs systemd; see test_systemd.py",
    "README.md#sluice": "they install packages, so test_install.py runs them in a bare root",
    "docs/fabric-sweeps.md#on-other-machines 2": "it needs Slurm",
    "docs/frr.md#a-leaf": "it changes the machine's FRR under systemd; test_frr.py runs its files",
    "docs/guests.md#by-vhost": "the reader's own guest is left out; test_guest*.py boot ours",
    "docs/guests.md#by-a-tap 2": "the reader's own guest is left out; test_guest*.py boot ours",
    "docs/guests.md#soft-roce": "it is typed in a guest, as test_guest_roce.py does",
    "docs/nics.md#setting-up": "it takes physical NICs from Linux",
    "docs/p4-programs.md#a-first-program": "Debian has no p4c-dpdk",
    "docs/performance.md#performance": "they are benchmarks; test_bench.py runs them short",
    "docs/report.md#adding-to-the-page": "it replaces a picture of the manual, and needs pngquant",
    "docs/slowdown.md#an-incast-live-and-in-replay": (
        "tools/demo installs packages; test_slowdown.py runs what it then starts"
    ),
}
INSTALLING = "docs/install.md#"  # which test_install.py follows


@pytest.mark.parametrize(("steps", "live", "needs"), WALKS)
def test_a_walk_goes_as_the_manual_says(tmp_path, steps, live, needs):
    for tool in needs:
        need(tool)
    printed = Terminal(tmp_path).follow([step.commands() for step in steps], live=live)
    for step, output in zip(steps, printed, strict=True):
        step.check(output)


def test_each_block_is_run_or_has_a_reason():
    walked = {step.name for each in WALKS for step in each.values[0] if isinstance(step, Page)}
    blocks = {name for name in BLOCKS if not name.startswith(INSTALLING)}
    assert blocks - walked == set(NOT_RUN), "add the block to WALKS, or to NOT_RUN"
    assert walked - blocks == set(), "these blocks are gone"


def test_the_job_of_the_ci_page(tmp_path):
    [job] = blocks_in("docs/ci.md", "yaml")
    incast, storm = (
        " ".join(step.split()) for step in job.split("  artifacts:")[0].split("- >-")[1:]
    )
    updated, *checked = Terminal(tmp_path).follow([f"{incast} --update-golden", incast, storm])
    assert "6 of 6 updated" in updated
    assert [text.splitlines()[-1] for text in checked] == [f"Checks    {n} passed" for n in (14, 3)]
    assert {path.name for path in (tmp_path / "junit").iterdir()} == {"incast.xml", "storm.xml"}


@functools.cache
def help_of(*command):
    done = swctl(*command, "--help", status=None)
    return done.stdout if done.returncode == 0 else ""


def unknown_words(line):
    """Of what follows `swctl`: a command, verb or option that its help does not have."""
    words = re.sub(r"^--socket \S+|'[^']*'|\"[^\"]*\"| -- .*", "", line).split()
    command = [word for word in words[:1] if re.fullmatch(r"[a-z]\w*", word)]
    if command == ["fabric"] and words[1:]:
        command = words[:2]
    text = help_of(*command)
    if not text:
        return command
    wanted = re.findall(r"(?<![\w-])--[a-z][\w-]*", " ".join(words))
    if words[0] in ("clear", "ib", "import", "inject", "p4", "probe", "show"):
        wanted += [word for word in words[1:2] if re.fullmatch("[a-z][a-z-]*", word)]
    if words[0] == "trace":
        text += help_of("replay")
    return [word for word in wanted if word not in re.findall(r"[\w-]+", text)]


@pytest.mark.parametrize(
    ("line", "unknown"),
    [
        ("--socket a.sock show ports --json", []),
        ("shew ports", ["shew"]),
        ("show prots", ["prots"]),
        ("fabric walk f.ini", ["fabric", "walk"]),
        ("fabric run f.ini --seeds 3", ["--seeds"]),
    ],
)
def test_a_word_that_swctl_lacks_is_found(line, unknown):
    assert unknown_words(line) == unknown


def test_swctl_has_each_command_and_option_that_a_page_names():
    """In the text, and in the blocks, also those that are not run."""
    texts = [(name, block.commands.replace("\\\n", " ")) for name, block in BLOCKS.items()]
    for page in PAGES:
        texts += [(page.name, code) for code in re.findall(r"`([^`]+)`", prose_of(page))]
    lines = [
        (name, line)
        for name, text in texts
        for line in re.findall(r"(?:^|[\s/(])swctl +([^\s|#;&>)][^\n|#;&>)]*)", text)
    ]
    assert len(lines) > 100
    assert [(name, line, unknown_words(line)) for name, line in lines if unknown_words(line)] == []


def links_in(page):
    """The file and the anchor of each relative link."""
    prose = re.sub(r"`[^`]+`", "", prose_of(page))
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        yield (page.parent / path).resolve() if path else page, anchor


def test_each_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.relative_to(ROOT)} links to {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links_in(page)
        if not target.exists() or (anchor and anchor not in anchors_in(target))
    ]
    assert broken == []


def test_the_index_has_every_page():
    index = ROOT / "docs/README.md"
    assert set(PAGES) - {target for target, _ in links_in(index)} == {index, ROOT / "README.md"}
