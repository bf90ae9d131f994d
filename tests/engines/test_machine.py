"""The machine interface's own tests, which are in C, on every engine."""

import pytest

from engines.fixtures import ENGINES, on_engines

pytestmark = pytest.mark.xdist_group("engines")


def run_suite(site, **settings):
    suite = site.yard.built.with_name("machine_test")
    if not suite.exists():
        pytest.skip(f"{suite} is not built")
    settings |= {"MACHINE_ENGINE": site.engine, "MACHINE_CONFIG": str(site.config)}
    done = site.run(site.yard.reachable(suite), env=site.env | settings)
    assert done.returncode == 0, done.stdout + done.stderr
    assert site.containers() == []


@on_engines([name for name in ENGINES if name != "local"], slow=("docker", "multipass"))
def test_execs_kills_accounts_and_ports(engine_for, engine):
    run_suite(engine_for(engine))


@pytest.mark.real
@pytest.mark.timeout(1200)
@pytest.mark.parametrize("network", ["private", "shared"])
def test_desktop(engine_for, network):
    site = engine_for("podman")
    site.configure(podman_image=site.desktop_image())
    if network == "shared":
        site.use_network("host")
    run_suite(site, MACHINE_GUI=network)


@pytest.mark.real
@pytest.mark.timeout(1200)
def test_provisioning_installs_everyday_tools_from_the_package_servers(engine_for):
    site = engine_for("podman")
    site.use_network("host")
    site.configure(provision=None)
    run_suite(site)
    assert not list(site.home.glob("state/hackhouse/incomplete-*"))
    cache = f"localhost/hackhouse-cache-{site.yard.user.pw_uid}"
    image = site.run("podman", "images", "--quiet", cache).stdout.split()[0]
    tools = "git --version && vim --version && htop -V && python3 -V && infocmp xterm-direct"
    assert site.run("podman", "run", "--rm", "--entrypoint=sh", image, "-c", tools).returncode == 0
