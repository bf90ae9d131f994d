"""Finding the relay by name, with the system's resolver."""

import re
import shlex

import pytest

from faults.network import ROUTER
from support.processes import PROGRAM, wait_until


@pytest.fixture
def with_settings(tmp_path):
    """A program that runs hackhouse at a site, with these files laid over those of /etc."""

    def make(site, files):
        script = ""
        for name, text in files.items():
            (tmp_path / name).write_text(text)
            script += f"mount --bind {shlex.quote(str(tmp_path / name))} /etc/{name}; "
        argv = [*site.enter, "unshare", "--mount", "sh", "-ec", script + 'exec "$0" "$@"', PROGRAM]
        program = tmp_path / "with-settings"
        program.write_text(f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n')
        program.chmod(0o700)
        return program

    return make


def test_every_address_of_a_name_is_tried(house, network, with_settings):
    home, away = network.site(), network.site()
    alice = house.host("--listen", ":443", program=home.program)
    hosts = f"{ROUTER} relay.test\n{home.address} relay.test\n2001:db8::1 relay.test\n"
    files = {"hosts": hosts, "nsswitch.conf": "hosts: files\n"}
    program = with_settings(away, files)
    invite = alice.invite.replace(home.address, "relay.test")
    house.join(invite, "bob", program=program)

    def refusal(invite):
        return house.run("join", invite, "--name", "carol", program=program).stderr

    assert "relay.test:444 (Connection refused)" in refusal(invite.replace(":443#", ":444#"))
    assert "cannot find other.test" in refusal(invite.replace("relay.test", "other.test"))


def test_a_silent_name_server_holds_up_neither_the_time_limit_nor_quitting(
    house, network, with_settings
):
    home, away = network.site(), network.site()
    alice = house.host("--listen", ":443", program=home.program)
    away.drop("udp dport 53")
    # Five minutes, far beyond the patience of any test.
    settings = f"nameserver {ROUTER}\n" * 2 + "options timeout:30 attempts:5\n"
    program = with_settings(away, {"resolv.conf": settings, "nsswitch.conf": "hosts: dns\n"})
    join = ("join", alice.invite.replace(home.address, "relay.test"), "--name", "bob", "--json")

    bob = house.start(*join, program=program)
    wait_until(lambda: re.search("packets [1-9]", network.router.run("nft list ruleset")), "DNS")
    bob.stop()
    assert bob.popen.returncode != -9

    done = house.run(*join, program=program, env={"HACKHOUSE_CONNECT_MS": "300"})
    assert "relay.test:443 (timed out)" in done.stderr
