"""A site that is served looks to the real tools as it did, and what they print loads again."""

import json
import re

from support import ROOT, swctl

SITE = ROOT / "conf/fabric/site"


def serve_site(serve, topology, **keys):
    return serve("", graph=topology, **{"topology": "ibnetdiscover", "manager": "builtin"} | keys)


def said(text):
    """All but the comments, and the makers, which are Sluice's own."""
    return sorted(line for line in text.splitlines() if not re.match("#|vendid|devid|$", line))


def entries(dump):
    tables = re.findall(r"guid (\w+) \(.*\n(?:  .*\n)*((?:0x.*\n)+)", dump)
    return {guid: re.findall(r"^(0x\w+) (\d+)", rows, re.M) for guid, rows in tables}


def checked(*words):
    report = json.loads(swctl("fabric", "check", *words, "--json", status=1).stdout)
    assert not report["unreachable"]
    return report["nodes"], report["slow_links"]


def test_the_tools_give_back_the_site_and_its_tables(serve, tmp_path):
    topology, tables = SITE / "ibnetdiscover.txt", SITE / "opensm-lfts.dump"
    served = serve_site(serve, topology.read_text(), tables=tables)
    for host in (0, "store01-HCA-1-p2"):
        assert said(served.tool("ibnetdiscover", host=host)) == said(topology.read_text())
    assert len(entries(tables.read_text())) == 4
    assert entries(served.tool("dump_fts")) == entries(tables.read_text())

    expected = checked(topology, "--tables", tables)
    for form, dump in [("-g", "-a"), ("-f", "-n"), ("-p", "-v")]:
        (tmp_path / "t").write_text(served.tool("ibnetdiscover", form))
        (tmp_path / "d").write_text(served.tool("dump_fts", dump) + served.tool("ibroute", 11))
        assert checked(tmp_path / "t", "--tables", tmp_path / "d")[0] == expected[0]


def test_what_opensm_dumps_with_an_lmc_loads_again(serve, tmp_path):
    served = serve_site(serve, (SITE / "ibnetdiscover.txt").read_text(), manager="external")
    served.opensm("--lmc", 1, "-D", "0x43")
    (tmp_path / "t").write_text(served.tool("ibnetdiscover"))
    (tmp_path / "d").write_text(served.tool("dump_fts"))
    assert "lmc 1" in (tmp_path / "t").read_text()
    for dump in (tmp_path / "d", served.files / "opensm-lfts.dump", served.files / "opensm.fdbs"):
        checked(tmp_path / "t", "--tables", dump)

    again = serve_site(serve, (tmp_path / "t").read_text(), tables=tmp_path / "d")
    assert said(again.tool("ibnetdiscover")) == said((tmp_path / "t").read_text())
    assert entries(again.tool("dump_fts")) == entries((tmp_path / "d").read_text())
