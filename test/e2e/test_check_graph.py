"""A fabric's graph file, as people type it."""

import pytest
from fabric_runs import job, run_fabric, write_fabric
from support import swctl

HOSTS = "host0 east\nhost1 west\n"
JOB = job("shift", size="1KB")


def test_a_unit_may_stand_apart_from_its_number_or_in_quotes(tmp_path):
    near, far = (
        run_fabric(tmp_path, JOB, graph=f'{HOSTS}east west cable = {km} km, speed="25 G" links=1')
        for km in (1, 3)
    )
    assert [link["speed_bps"] for link in far["links"] if "host" not in str(link["ends"])] == [25e9]
    later_us = far["jobs"]["j"]["completion_us"] - near["jobs"]["j"]["completion_us"]
    assert later_us == pytest.approx(2 * 5)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("east west cable=2,5km", "cable=2,5km: a comma in a number is ambiguous"),
        ("east West", "switch West differs only in letter case from west"),
    ],
)
def test_what_is_ambiguous_is_refused_with_the_cause(tmp_path, line, cause):
    path = write_fabric(tmp_path, JOB, graph=HOSTS + line)
    assert f"fabric.graph:3: {cause}" in swctl("check", path, status=2).stderr
