"""The Ethernet experiments of conf/published show what their links allow, or what was published."""

import json
import re

import pytest
from support import ROOT, swctl

EXPERIMENTS = ROOT / "conf/published"

# The least and the most of each result. Where docs/published.md says that ours differs from the
# published figure, only its direction is asked for.
BOUNDS = {
    "1-bisection": {"baseline": (45, 75), "adaptive": (95, 100), "random_pairs": (95, 100)},
    "2-latency": {"adaptive": (0, 9), "baseline": (9, 44)},
    "3-victim": {"uncontrolled": (25, 40), "controlled": (98, 100)},
    "4-noisy-all-to-all": {"baseline": (40, 100), "adaptive": (0, 3)},
    "5-noisy-training": {"baseline": (1.2, 2), "adaptive": (1, 1.02)},
    "6-lost-links": {"bandwidth": (8, 13), "latency_after": (0, 20), "baseline": (35, 65)},
    "7-slow-plane": {"oblivious": (76, 80), "adaptive": (95, 97.5), "gain": (1.17, 1.27)},
    "8-dead-plane": {"adaptive": (0.5, 3), "rate": (74, 76), "software": (1.07, 1.09)},
}


@pytest.mark.slow
@pytest.mark.parametrize("name", BOUNDS)
def test_an_experiment_holds(name):
    done = swctl("fabric", "sweep", EXPERIMENTS / f"{name}.ini", "--seeds", 1, "--json")
    means = {result["name"]: result["mean"] for result in json.loads(done.stdout)["results"]}
    for result, (least, most) in BOUNDS[name].items():
        assert least <= means[result] <= most, result


@pytest.mark.parametrize("name", BOUNDS)
def test_an_experiment_keeps_the_defaults_of_switches_and_hosts(name):
    text = (EXPERIMENTS / f"{name}.ini").read_text()
    kinds = set(re.findall(r"^\[([\w-]+)", text, re.MULTILINE))
    assert kinds <= {"sweep", "fabric", "job", "event", "variant", "result"}
    for setting in re.findall(r"^set = (?!job |event )(.*)", text, re.MULTILINE):
        assert re.fullmatch(r"(fabric|host)( (balance|congestion|plane_balance)=[\w-]+)+", setting)


def test_the_manual_has_every_experiment():
    manual = (ROOT / "docs/published.md").read_text().replace("\\", "")
    for path in EXPERIMENTS.glob("*.ini"):
        for title in re.findall(r"^title = (.*)", path.read_text(), re.MULTILINE):
            assert title in manual, "paste `swctl fabric published --markdown` into it"
