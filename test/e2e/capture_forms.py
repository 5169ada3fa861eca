"""Writes the forms that captures come in, by their specifications."""

import struct
import zlib

from frames import START_NS, Record, write_pcap
from replaying import replay

ETHERNET, NULL, COOKED_V1, COOKED_V2 = 1, 0, 113, 276
BRIDGE = "[port swp1-3]\n"


def block(kind, body, order="<"):
    body += bytes(-len(body) % 4)
    length = struct.pack(f"{order}I", len(body) + 12)
    return struct.pack(f"{order}I", kind) + length + body + length


def option(code, value, order="<"):
    return struct.pack(f"{order}HH", code, len(value)) + value + bytes(-len(value) % 4)


def section(order="<"):
    return block(0x0A0D0D0A, struct.pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1), order)


def interface(link=ETHERNET, options=b"", order="<", resolution=9, snap=0):
    fixed = struct.pack(f"{order}HxxI", link, snap)
    return block(1, fixed + option(9, bytes([resolution]), order) + options, order)


def packet(frame, ticks=START_NS, number=0, options=b"", order="<", stored=None):
    lengths = (len(frame) if stored is None else stored, len(frame))
    fixed = struct.pack(f"{order}5I", number, *divmod(ticks, 2**32), *lengths)
    return block(6, fixed + frame + bytes(-len(frame) % 4) + options, order)


def with_fcs(frame):
    return frame + zlib.crc32(frame).to_bytes(4, "little")


def spaced(frames):
    return [Record(n * 10**6, bytes(frame)) for n, frame in enumerate(frames)]


def saved(folder, content, link=ETHERNET):
    """`content` is a file's bytes, or records."""
    path = folder / f"capture{len(list(folder.iterdir()))}"
    if isinstance(content, bytes):
        path.write_bytes(content)
    else:
        write_pcap(path, content, link_type=link)
    return path


def bridged(folder, capture, *flags, **options):
    return replay(folder, BRIDGE, {"swp1": capture}, *flags, **options)


def changes(result):
    """The report's `inputs` that are not 0, which must account for every frame."""
    counts = {key.removesuffix("_packets"): n for key, n in result.report["inputs"].items()}
    gone = ("other_link", "loopback", "duplicate", "bad_fcs", "segmented", "unmatched")
    left = counts.pop("captured") - sum(counts[key] for key in gone)
    assert left + counts["segments"] == result.report["packets"]["received"]
    return {key: n for key, n in counts.items() if n}


def outcome(result):
    """All that a run wrote, but for what it says of its inputs."""
    return result.files() | {"report.json": result.report | {"inputs": None}}
