"""Bare Debian roots, and what `./dev package` makes."""

import functools
import shutil
import subprocess
from pathlib import Path

from agent.kit import ENDED, plan
from support.processes import same_screen

ROOT = Path(__file__).parents[2]
# The mounts are in a namespace of each command's own, and end with it.
ENTER = """#!/bin/sh
exec unshare --mount sh -c 'root=$1; shift
mount --rbind /dev "$root/dev" && mount -t proc proc "$root/proc" &&
exec chroot "$root" setpriv --reuid user --regid user --init-groups --reset-env \\
    env -C /home/user LANG=C.UTF-8 OLLAMA_HOST=127.0.0.1:0 "$@"' enter {root} {program} "$@"
"""


@functools.cache
def package():
    """The files, by how their names end."""
    made = subprocess.check_output([ROOT / "dev", "package"], text=True).splitlines()
    endings = (".deb", "x86_64.tar.gz", "aarch64.tar.gz")
    return {ending: ROOT / name for ending in endings for name in made if name.endswith(ending)}


class CleanRoot:
    """With an ordinary account, `user`."""

    def __init__(self, folder, tar):
        self.folder, self.path = folder, folder / "root"
        self.path.mkdir()
        subprocess.check_call(["tar", "-xf", tar, "-C", self.path])
        for name in ("etc/resolv.conf", "etc/hosts"):
            shutil.copyfile(f"/{name}", self.path / name)
        for name, line in {
            "passwd": "user:x:1000:1000::/home/user:/bin/bash",
            "shadow": "user:*:::::::",
            "group": "user:x:1000:",
        }.items():
            self.append(f"etc/{name}", line)
        (self.path / "home/user").mkdir(parents=True)
        shutil.chown(self.path / "home/user", 1000, 1000)

    def append(self, name, line):
        with (self.path / name).open("a") as file:
            file.write(f"{line}\n")

    def wrapper(self, program):
        script = self.folder / f"as-user-{len(list(self.folder.iterdir()))}"
        script.write_text(ENTER.format(root=self.path, program=program))
        script.chmod(0o755)
        return script

    def run(self, script):
        done = subprocess.run([self.wrapper("sh -ec"), script], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
        return done.stdout + done.stderr

    def close(self):
        shutil.rmtree(self.path)


def do_the_main_job(house, server, program, place="user in /home/user"):
    alice = house.host(program=program)
    bob = house.join(alice, "bob", program=program)
    alice.summon()
    alice.grant(bob)
    bob.say(r"/type echo $(id -un) in $PWD\n")
    alice.wait_screen(place)

    flags = (*server.flags("ollama"), "--name", "oracle", "--harness", "simple")
    alice.grant(house.member("agent", alice.invite, *flags, program=program))
    server.script(plan("echo $((6 * 7000))"))
    assert bob.ask("/ai !multiply", "task", state=ENDED)["state"] == "done"
    bob.wait_screen("42000")
    same_screen(alice, bob)
    assert "<script" in page_of(alice)
    return alice, bob


def page_of(host):
    address = host.invite.partition("://")[2].partition("#")[0].rstrip("/")
    return subprocess.check_output(
        ["curl", "-fsSk", "--noproxy", "*", f"https://{address}/"], text=True
    )
