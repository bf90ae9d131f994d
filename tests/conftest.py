import os
import signal

import pytest

from releases import builds
from standins.model_server import ModelServer
from support.processes import House
from support.tmux import Tmux


def pytest_configure():
    # Under nohup or `&` these are ignored, which the programs under test would inherit.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def fail_a_skip_in_ci(report):
    if report.skipped and os.environ.get("CI") == "true":
        reason = getattr(report, "wasxfail", None)
        report.outcome = "failed"
        if reason is None:
            reason = report.longrepr[2]
        else:
            del report.wasxfail
        report.longrepr = f"CI runs every test, but not this one. {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return fail_a_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return fail_a_skip_in_ci((yield))


@pytest.fixture
def house(tmp_path):
    house = House(tmp_path)
    yield house
    house.close()


@pytest.fixture(params=builds.RELEASES, ids=lambda commit: commit[:7])
def release(request):
    """Each release's folder in turn, with its `hackhouse` and its `docs`."""
    try:
        return builds.build(request.param)
    except builds.NoHistoryError as lack:
        pytest.skip(str(lack))


@pytest.fixture
def released(house, release):
    """`house`, but it starts a release: `released.join(house.host(), "bob")`."""
    return house.using(release / "hackhouse")


@pytest.fixture
def tmux(house):
    tmux = Tmux(house.env, house.work)
    yield tmux
    tmux.close()


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server
