"""Both ways of installing, for an ordinary user of a Debian 12 with nothing on it."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from agent.kit import ENDED, plan
from engines.downloads import debian_tar
from support.processes import same_screen

ROOT = Path(__file__).parents[2]
# The mounts are in a namespace of each command's own, and end with it.
ENTER = """#!/bin/sh
exec unshare --mount sh -c 'root=$1 user=$2; shift 2
mount --rbind /dev "$root/dev" && mount -t proc proc "$root/proc" &&
exec chroot "$root" setpriv --reuid "$user" --regid "$user" --init-groups --reset-env \\
    env -C /home/user LANG=C.UTF-8 "$@"' enter {root} {user} {program} "$@"
"""

pytestmark = [
    pytest.mark.real,
    pytest.mark.timeout(1500),
    pytest.mark.skipif(os.geteuid() != 0, reason="entering another root needs root"),
]


class CleanRoot:
    def __init__(self, folder):
        self.folder, self.path = folder, folder / "root"
        self.path.mkdir()
        subprocess.check_call(["tar", "-xf", debian_tar(["sudo", "git"]), "-C", self.path])
        for name in ("etc/resolv.conf", "etc/hosts"):
            shutil.copyfile(f"/{name}", self.path / name)
        subprocess.check_call(["chroot", self.path, "useradd", "-m", "-s/bin/bash", "user"])
        (self.path / "etc/sudoers.d/user").write_text("user ALL=(ALL) NOPASSWD: ALL\n")

    def wrapper(self, program):
        script = self.folder / f"as-user-{len(list(self.folder.iterdir()))}"
        script.write_text(ENTER.format(root=self.path, user="user", program=program))
        script.chmod(0o755)
        return script

    def run(self, script):
        done = subprocess.run([self.wrapper("sh -ec"), script], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
        return done.stdout + done.stderr


@pytest.fixture
def clean(tmp_path):
    root = CleanRoot(tmp_path)
    yield root
    shutil.rmtree(root.path)


def do_the_main_job(house, server, program):
    alice = house.host(program=program)
    bob = house.join(alice, "bob", program=program)
    alice.summon()
    alice.grant(bob)
    bob.say(r"/type echo $(id -un) in $PWD\n")
    alice.wait_screen("user in /home/user")

    flags = (*server.flags("ollama"), "--name", "oracle", "--harness", "simple")
    alice.grant(house.member("agent", alice.invite, *flags, program=program))
    server.script(plan("echo $((6 * 7000))"))
    assert bob.ask("/ai !multiply", "task", state=ENDED)["state"] == "done"
    bob.wait_screen("42000")
    same_screen(alice, bob)


def test_from_a_clone(clean, house, server):
    origin = clean.path / "srv/hackhouse.git"
    subprocess.check_call(["git", "clone", "-q", "--bare", f"file://{ROOT}", origin])
    subprocess.check_call(["chroot", clean.path, "chown", "-R", "user", "/srv/hackhouse.git"])
    said = clean.run(
        "git clone -q file:///srv/hackhouse.git; "
        "hackhouse/dev run --listen 127.0.0.1:0 --name alice </dev/null"
    )
    assert "dev: installing gcc" in said
    assert "hackhouse://127.0.0.1" in said
    do_the_main_job(house, server, clean.wrapper("hackhouse/dev run"))


def test_from_the_package(clean, house, server):
    made = subprocess.check_output([ROOT / "dev", "package"], text=True).split()[-1]
    shutil.copy(ROOT / made, clean.path / "tmp/hackhouse.deb")
    clean.run(
        "sudo apt-get update -qq; "
        "sudo apt-get install -qq --no-install-recommends /tmp/hackhouse.deb"
    )
    assert "hackhouse-relay.service" in clean.run("dpkg -L hackhouse")
    do_the_main_job(house, server, clean.wrapper("hackhouse"))
    clean.run("sudo dpkg --verify hackhouse; sudo apt-get purge -qq hackhouse")
    assert not (clean.path / "usr/bin/hackhouse").exists()
