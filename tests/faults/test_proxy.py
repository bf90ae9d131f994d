"""A network whose only exit is a real HTTP or SOCKS proxy."""

import shutil
import subprocess

import pytest

from faults.network import ROUTER, TOOLS
from support.processes import wait_until

PROXY = f"{ROUTER}:3128"
LOGIN = f"http://ann:pass.word@{PROXY}"


@pytest.fixture
def office(network, tmp_path):
    """A site from which only the proxy can be reached. It lets Ann through to port 443."""
    if not shutil.which("tinyproxy"):
        pytest.skip("tinyproxy is not installed")
    settings = tmp_path / "tinyproxy.conf"
    settings.write_text(f"Listen {ROUTER}\nPort 3128\nConnectPort 443\nBasicAuth ann pass.word\n")
    site = network.site()
    network.router.run(f"nft add rule inet faults in iifname {site.wire} tcp dport != 3128 drop")
    with subprocess.Popen([*network.router.enter, "tinyproxy", "-d", "-c", settings]) as proxy:
        try:
            wait_until(lambda: PROXY in network.router.run("ss -ltn"), "the proxy")
            yield site
        finally:
            proxy.kill()


def test_members_tunnel_through_the_proxy_and_its_refusals_name_it(house, network, office):
    home = network.site()
    alice = house.host("--listen", ":443", program=home.program)
    bob = house.join(alice, "bob", program=office.program, env={"https_proxy": LOGIN})
    bob.say("through")
    alice.wait("chat", text="through")

    def refusal(invite, **env):
        done = house.run("join", invite, "--name", "carol", program=office.program, env=env)
        assert done.returncode != 0 and done.stderr.count("\n") == 1, done.stderr
        assert "pass.word" not in done.stderr
        return done.stderr

    other_port = alice.invite.replace(":443#", ":444#")
    assert f"proxy at {PROXY} refused to connect" in refusal(other_port, HTTPS_PROXY=LOGIN)
    assert f"proxy at {PROXY} refused the login" in refusal(alice.invite, https_proxy=PROXY)
    assert "$https_proxy names a kind" in refusal(alice.invite, https_proxy=f"https://{PROXY}")

    direct = {"https_proxy": LOGIN, "no_proxy": "a.example, 10.7.0.0/16"}
    line = refusal(alice.invite, **direct, HACKHOUSE_CONNECT_MS="300")
    assert f"cannot reach the relay at {home.address}:443" in line
    network.router.run("nft flush chain inet faults in")
    house.join(alice, "carol", program=office.program, env=direct | {"https_proxy": PROXY})


def test_members_pass_through_a_socks_proxy(house, network):
    if not shutil.which("microsocks"):
        pytest.skip("microsocks is not installed")
    home, site = network.site(), network.site()
    network.router.run(f"nft add rule inet faults in iifname {site.wire} tcp dport != 3128 drop")
    alice = house.host("--listen", ":443", program=home.program)
    server = ["microsocks", "-i", ROUTER, "-p", "3128", "-u", "ann", "-P", "pass@word"]
    login = f"ann:pass%40word@{PROXY}"

    def refusal(invite, proxy):
        env = {"all_proxy": proxy, "HACKHOUSE_TOR_SOCKS": ""}
        done = house.run("join", invite, "--name", "dan", program=site.program, env=env)
        assert done.returncode != 0 and done.stderr.count("\n") == 1, done.stderr
        assert "word" not in done.stderr
        return done.stderr

    line = refusal(alice.invite, f"socks5://{login}")
    assert f"cannot reach the proxy at {PROXY} (Connection refused); check $all_proxy" in line
    with subprocess.Popen([*network.router.enter, *server], env=TOOLS) as proxy:
        try:
            wait_until(lambda: PROXY in network.router.run("ss -ltn"), "the proxy")
            for name, env in {
                "bob": {"https_proxy": f"socks5://{login}"},
                "carol": {"ALL_PROXY": f"socks5h://{login}"},
            }.items():
                house.join(alice, name, program=site.program, env=env).say(name)
                alice.wait("chat", text=name)
            for wrong in (PROXY, f"ann:other@{PROXY}"):
                assert "refused the login" in refusal(alice.invite, f"socks5://{wrong}")
            # With socks5h the name is the proxy's to find.
            hidden = alice.invite.replace(home.address, "relay.onion")
            assert "did not connect to relay.onion:443" in refusal(hidden, f"socks5h://{login}")
            assert "hung up without an answer" in refusal(alice.invite, f"http://{PROXY}")
        finally:
            proxy.kill()
