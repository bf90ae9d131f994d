"""The machine interface's own tests, which are in C, on every engine."""

import pytest
from engines.fixtures import ENGINES


@pytest.mark.parametrize("engine", [name for name in ENGINES if name != "local"])
def test_execs_kills_accounts_and_ports(engine_for, engine):
    site = engine_for(engine)
    suite = site.yard.built.with_name("machine_test")
    if not suite.exists():
        pytest.skip(f"{suite} is not built")
    env = site.env | {"MACHINE_ENGINE": engine, "MACHINE_CONFIG": str(site.config)}
    done = site.run(site.yard.reachable(suite), env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    assert site.containers() == []
