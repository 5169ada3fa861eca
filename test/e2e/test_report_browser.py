"""The pages of --report as Chromium lays them out and prints them."""

import html
import json
import os
import re

import pytest
from fabric_pages import CUTS, HASHED, PAIRS, example_page, run_page, sweep_page
from fabric_runs import job
from reporting import (
    LOSSLESS,
    LOSSY,
    STORM,
    WATCHED,
    crowd,
    ecmp,
    hostile_names,
    report,
    slow_receiver,
    two_into_one,
)
from support import need, run

pytestmark = pytest.mark.slow

# The page runs no script, so each goes in a frame, which is measured from outside.
MEASURE = """
const channels = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(n => n / 255);
const luminance = colour => channels(colour)
    .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
    .reduce((sum, c, n) => sum + c * [0.2126, 0.7152, 0.0722][n], 0);
const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 &&
                          Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;

function measure(frame) {
    const page = frame.contentDocument, style = e => frame.contentWindow.getComputedStyle(e);
    const paper = luminance(style(page.body).backgroundColor), faults = [];
    const contrast = colour => {
        const ink = luminance(colour);
        return (Math.max(ink, paper) + 0.05) / (Math.min(ink, paper) + 0.05);
    };
    for (const svg of page.querySelectorAll("svg")) {
        const room = svg.getBoundingClientRect(), seen = [];
        for (const text of svg.querySelectorAll("text")) {
            const box = text.getBoundingClientRect();
            if (box.left < room.left || box.right > room.right || box.top < room.top - 2)
                faults.push(`cut off: ${text.textContent}`);
            if (seen.some(other => overlap(box, other)))
                faults.push(`overlaps: ${text.textContent}`);
            if (contrast(style(text).fill) < 4.5)
                faults.push(`faint: ${text.textContent}`);
            seen.push(box);
        }
        const shapes = [...svg.querySelectorAll(".area, .bars, .line, .link, .cell")];
        if (!shapes.some(shape => shape.getBBox().width + shape.getBBox().height > 0))
            faults.push(`empty: ${svg.ariaLabel}`);
    }
    if (page.documentElement.scrollWidth > page.documentElement.clientWidth)
        faults.push("the page scrolls sideways");
    return {
        faults,
        is_dark: paper < 0.5,
        charts: page.querySelectorAll("svg").length,
        foreign: page.querySelectorAll("script, img, link, i, u").length,
        fetched: frame.contentWindow.performance.getEntriesByType("resource").length,
    };
}
onload = () => document.body.textContent =
    JSON.stringify([...document.querySelectorAll("iframe")].map(measure));
"""
VIEWS = [(1100, "light"), (1100, "dark"), (380, "light")]


def chromium(folder, *words):
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync"
    flags += " no-sandbox" if os.geteuid() == 0 else ""
    profile = f"--user-data-dir={folder / 'profile'}"
    return run(need("chromium"), *(f"--{flag}" for flag in flags.split()), profile, *words).stdout


def bursts_far_apart():
    parts = [two_into_one(LOSSY, count=600, start_ns=at) for at in (0, 3 * 10**9, 10**15)]
    return parts[0][0], {port: [r for _, part in parts for r in part[port]] for port in parts[0][1]}


def fabric_pages(parent):
    tiny = job("permutation", size="8KB")
    chain = "".join(f"a-rather-long-name-{n} a-rather-long-name-{n + 1}\n" for n in range(40))
    varied = ("--vary", "fabric balance=hash,adaptive", "--vary", "fabric congestion=none,dcqcn")
    return [
        example_page(parent, "deadlock.ini", status=1),
        example_page(parent, "training.ini"),
        run_page(parent, PAIRS, CUTS, convergence="5us", planes=2)[0],
        run_page(parent, tiny, leaves=32, spines=8, hosts_per_leaf=2)[0],
        run_page(parent, tiny, topology="dragonfly-plus", pods=16, spines=2)[0],
        run_page(
            parent,
            tiny,
            graph=f"host0 a-rather-long-name-0\nhost1 b\n{chain}b a-rather-long-name-40",
        )[0],
        sweep_page(parent, PAIRS, flags=(*varied, "--seeds", "2"), **HASHED),
    ]


def test_every_label_can_be_read_in_light_and_dark_and_on_a_phone(tmp_path):
    results = [
        report(tmp_path, *two_into_one(LOSSLESS, WATCHED, count=3000, gap_ns=3000), *STORM),
        report(tmp_path, *bursts_far_apart()),
        report(tmp_path, *crowd()),
        report(tmp_path, *ecmp()),
        report(tmp_path, *slow_receiver()),
        hostile_names(tmp_path),
    ]
    cases = [(result, width, scheme) for result in results for width, scheme in VIEWS]
    cases += [(page, *VIEWS[n % 3]) for n, page in enumerate(fabric_pages(tmp_path))]
    harness = tmp_path / "harness.html"
    harness.write_text(
        f'<!DOCTYPE html><meta charset="utf-8"><script>{MEASURE}</script>'
        + "".join(
            f'<iframe style="width:{width}px;color-scheme:{scheme}" '
            f'srcdoc="{html.escape(result.path.read_text())}"></iframe>'
            for result, width, scheme in cases
        )
    )
    body = re.search(r"<body>(.*)</body>", chromium(tmp_path, "--dump-dom", harness.as_uri()), re.S)
    for (result, _, scheme), seen in zip(cases, json.loads(html.unescape(body[1])), strict=True):
        assert seen == {
            "faults": [],
            "is_dark": scheme == "dark",
            "charts": len(list(result.page.iter("svg"))),
            "foreign": 0,
            "fetched": 0,
        }


def test_it_prints_on_a_few_sheets(tmp_path):
    result = report(tmp_path, *two_into_one(LOSSLESS, count=2000))
    chromium(tmp_path, f"--print-to-pdf={tmp_path / 'page.pdf'}", result.path.as_uri())
    assert 2 <= len(re.findall(rb"/Type /Page\b", (tmp_path / "page.pdf").read_bytes())) <= 4
