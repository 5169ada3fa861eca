"""Replays through the configurations of conf/p4/."""

import os
import re
import struct
from collections import Counter
from pathlib import Path

from frames import START_NS
from replaying import replay
from support import ROOT

CONF = ROOT / "conf/p4"
# p4/programs/compile names another folder, to try the specs of another compiler.
SPECS = Path(os.environ.get("SLUICE_P4_PROGRAMS", ROOT / "p4/programs"))
PACKET_BLOCK, COMMENT_OPTION = 6, 1  # of pcapng


def example(name):
    """The configuration's text, with paths that hold wherever it is put."""
    text = (CONF / f"{name}.ini").read_text()
    text = text.replace("= ../../p4/programs/", f"= {SPECS}/")
    return text.replace("entries = ", f"entries = {CONF}/")


def without_program(config):
    return config[: config.index("[p4]")]


def with_entries(folder, config, table, lines):
    """Gives a table other entries than the example's."""
    (folder / f"{table}.entries").write_text(lines)
    section = f"[p4 table {table}]\nentries = "
    assert section in config
    return re.sub(f"{re.escape(section)}.*", f"{section}{folder}/{table}.entries", config)


def replay_as_shown(folder, name):
    """Gives the example the captures that its first comment does."""
    config = example(name)
    inputs = re.findall(r"--in (\w+)=(\S+)", config)
    return replay(folder, config, {port: ROOT / path for port, path in inputs})


def frames_of(result, port):
    return [record.frame for record in result.data(port)]


def drops_of(result):
    """The time in ns and the reason of each. tshark would take a second to start."""
    data = (result.folder / "drops.pcapng").read_bytes()
    drops, at = [], 0
    while at < len(data):
        kind, block_bytes = struct.unpack_from("=II", data, at)
        if kind == PACKET_BLOCK:
            high, low, stored = struct.unpack_from("=3I", data, at + 12)
            options = at + 28 + stored + -stored % 4
            code, size = struct.unpack_from("=HH", data, options)
            assert code == COMMENT_OPTION
            reason = re.match(rb"\w+", data[options + 4 : options + 4 + size])[0]
            drops.append(((high << 32 | low) - START_NS, reason.decode()))
        at += block_bytes
    assert Counter(reason for _, reason in drops) == result.drops
    return drops
