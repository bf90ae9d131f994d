"""/sbx ENGINE install and the doctor, on a PATH that holds only stand-ins."""

import os

import pytest

from standins.model_server import ModelServer
from support.processes import has

SUDO = """\
/bin/stty -echo </dev/tty
printf 'password: ' >/dev/tty
read -r password </dev/tty
/bin/stty echo </dev/tty
[ "$password" = sesame ] || { echo 'sudo: 1 incorrect password attempt' >&2; exit 1; }
exec "$@"
"""
INSTALLS_BWRAP = """\
echo "$*" >>"$HOME/ran"
case $* in *bubblewrap) /bin/ln -s /bin/true "$PATH/bwrap" ;; esac
"""


@pytest.fixture
def site(engine_for):
    site = engine_for("local")
    site.env["PATH"] = str(site.bin)
    os.chown(site.bin, site.yard.user.pw_uid, -1)
    return site


def add(site, name, script=""):
    site.add_program(name, f"#!/bin/sh\n{script}")


@pytest.mark.parametrize(
    ("manager", "commands"),
    [
        ("apt-get", ["sudo apt-get update", "sudo apt-get install -y bubblewrap"]),
        ("dnf", ["sudo dnf install -y bubblewrap"]),
        ("pacman", ["sudo pacman -S --needed --noconfirm bubblewrap"]),
        ("brew", ["brew install bubblewrap"]),
    ],
)
def test_the_commands_shown_are_the_commands_run(site, house, manager, commands):
    add(site, manager, INSTALLS_BWRAP)
    add(site, "sudo", 'exec "$@"')
    alice = site.host(house)
    assert "/sbx bwrap install" in alice.refused("/sbx bwrap")
    offer = alice.ask("/sbx bwrap install", "notice", text=has("/sbx yes"))["text"]
    assert [line.strip() for line in offer.splitlines()[1:-1]] == commands
    assert all(command in site.run(site.program, "doctor").stdout for command in commands)
    assert not (site.home / "ran").exists()

    alice.ask("/sbx yes", "notice", text=has("bwrap is installed"))
    ran = (site.home / "ran").read_text().splitlines()
    assert ran == [command.partition(f"{manager} ")[2] for command in commands]
    assert "nothing waits" in alice.refused("/sbx yes")
    alice.ask("/sbx bwrap install", "notice", text=has("needs nothing more"))


def test_a_failed_step_ends_the_installation(site, house):
    add(site, "apt-get", "echo 'E: Could not get lock' >&2; exit 100")
    add(site, "sudo", 'exec "$@"')
    add(site, "podman")
    alice = site.host(house)
    assert "canonical.com/multipass" in alice.refused("/sbx multipass install")
    alice.ask("/sbx podman install", "notice", text=has("needs newuidmap"))
    assert "'sudo apt-get update' failed: Could not get lock" in alice.refused("/sbx yes")
    assert not alice.seen("notice", text=has("$ sudo apt-get install"))


@pytest.mark.parametrize("mode", [["--plain"], []], ids=["plain", "full screen"])
def test_the_password_goes_to_sudo_alone(site, house, tmux, mode):
    add(site, "dnf", INSTALLS_BWRAP)
    add(site, "sudo", SUDO)
    bob = house.host(name="bob")
    window = site.open_window(tmux, "join", bob.invite, "--name", "alice", *mode)
    bob.wait_roster(lambda roster: "alice" in roster)

    def reach_the_prompt():
        window.say("/sbx bwrap install")
        window.say("/sbx yes")
        window.wait(lambda text: text.rstrip().endswith("password:"))

    reach_the_prompt()
    window.send("ses")
    window.press("C-c")
    window.wait("interrupted")

    reach_the_prompt()
    window.say("sesame\rtyped twice by mistake")
    window.wait("bwrap is installed")
    window.say("back again")
    bob.wait("chat", text="back again")
    assert bob.chats() == ["back again"]
    assert "sesame" not in window.text() and not bob.seen("notice", text=has("dnf"))


def test_the_doctor_finds_the_model_and_checks_a_profile_only_when_named(site):
    with ModelServer() as server:
        site.env["OLLAMA_HOST"] = server.url()
        said = site.run(site.program, "doctor")
        assert said.returncode == 0 and f"ok    model      {server.models[0]}" in said.stdout

        site.env["OLLAMA_HOST"] = "127.0.0.1:0"
        asked = len(server.requests)
        (site.home / "models.toml").write_text(
            f'[default]\nprovider = "openai"\nbase_url = "{server.url("openai")}"\n'
        )
        assert "profiles   default" in site.run(site.program, "doctor").stdout
        assert len(server.requests) == asked
        assert "ok    model" in site.run(site.program, "doctor", "--profile", "default").stdout


def test_the_doctor_says_what_is_lacking(site, tmux):
    site.env["LANG"] = "C"
    said = site.run(site.program, "doctor").stdout
    assert "ollama pull" in said and "not a terminal" in said and "LC_ALL=C.UTF-8" in said

    site.env |= {"LANG": "C.UTF-8", "TERM": "foot"}
    window = site.open_window(tmux, "doctor", size=(200, 40))
    for part in ("24-bit", "ok    size       200x40", "ok    locale", "ok    colour"):
        window.wait(part)

    site.configure(memory_mb=1)
    said = site.run(site.program, "doctor")
    assert said.returncode == 1 and "config.toml:" in said.stderr
