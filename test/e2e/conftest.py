"""Options that all end-to-end tests share."""

import contextlib
import signal
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[2] / "pcaps"))  # for its frame builders
pytest.register_assert_rewrite(
    "guest", "guest_image", "ib_testbed", "monitored", "replaying", "served", "support", "testbed"
)


@pytest.fixture
def bed():
    """A testbed.Testbed, which is taken down after the test."""
    from testbed import Testbed

    with contextlib.ExitStack() as cleanup:
        yield Testbed(cleanup)


@pytest.fixture
def serve(tmp_path):
    """Makes served.Served fabrics, which are taken down after the test."""
    from served import Served

    with contextlib.ExitStack() as cleanup:
        yield lambda *sections, **keys: Served(cleanup, tmp_path, *sections, **keys)


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")
    parser.addoption("--bare", action="store_true", help="run only the tests marked bare")


def pytest_configure(config):
    # A shell has its background jobs ignore interrupts, and the programs under test would too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    config.addinivalue_line("markers", "slow: takes long, so runs only with --slow")
    config.addinivalue_line("markers", "bare: builds on a bare system, so runs only with --bare")
    config.addinivalue_line("markers", "two_workers: also runs under ThreadSanitizer in CI")


def pytest_collection_modifyitems(config, items):
    def is_wanted(item):
        if bool(item.get_closest_marker("bare")) != config.getoption("--bare"):
            return False
        return config.getoption("--slow") or not item.get_closest_marker("slow")

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)
