"""A small internet of network namespaces, with no way out: sites, each wired to one router.

They belong to a user namespace of their own, so they need no root and end with their processes.
"""

import contextlib
import re
import shlex
import subprocess
from pathlib import Path

from support.processes import PATIENCE, PROGRAM

ROUTER = "10.7.0.1"
TOOLS = {"PATH": "/usr/bin:/bin:/usr/sbin:/sbin"}
OWN_NAMESPACES = ["unshare", "--user", "--map-root-user", "--net"]


def is_possible() -> bool:
    probe = "ip link add name one type veth && nft add table inet one && tc qdisc"
    done = subprocess.run([*OWN_NAMESPACES, "sh", "-c", probe], env=TOOLS, capture_output=True)
    return done.returncode == 0


class Namespace:
    """`program` runs hackhouse inside it."""

    def __init__(self, maker: list[str], program: Path) -> None:
        self.holder = subprocess.Popen(
            [*maker, "sh", "-c", "echo made; exec cat"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=TOOLS,
        )
        assert self.holder.stdout.readline() == b"made\n"
        self.enter = f"nsenter -t {self.holder.pid} --user --net --preserve-credentials".split()
        self.program = program
        program.write_text(f'#!/bin/sh\nexec {shlex.join([*self.enter, PROGRAM])} "$@"\n')
        program.chmod(0o700)
        self.run(
            "ip link set lo up; nft add table inet faults;"
            "nft add chain inet faults in '{ type filter hook prerouting priority 0; }'"
        )

    def run(self, script: str) -> str:
        command = [*self.enter, "sh", "-ec", script]
        return subprocess.check_output(command, env=TOOLS, text=True, timeout=PATIENCE)

    def close(self) -> None:
        self.holder.communicate(timeout=PATIENCE)


class Site(Namespace):
    def __init__(self, router: Namespace, number: int, program: Path) -> None:
        super().__init__([*router.enter, "unshare", "--net"], program)
        self.router, self.wire, self.subnet = router, f"site{number}", f"10.7.{number}"
        router.run(
            f"ip link add name {self.wire} type veth peer name wan netns {self.holder.pid};"
            f"ip address add {self.subnet}.1/24 dev {self.wire}; ip link set {self.wire} up"
        )
        self.run("ip link set wan up")
        self.take_address(2)

    def take_address(self, last: int) -> None:
        self.address = f"{self.subnet}.{last}"
        self.run(
            f"ip -4 address flush dev wan; ip address add {self.address}/24 dev wan;"
            f"ip route add default via {self.subnet}.1"
        )

    def drop(self, match: str = "") -> None:
        """Loses packets as they arrive, both ways, so that their sender is not told."""
        self.run(f"nft add rule inet faults in iifname wan {match} counter drop")
        self.router.run(f"nft add rule inet faults in iifname {self.wire} {match} counter drop")

    def dropped(self) -> int:
        return sum(map(int, re.findall(r"packets (\d+)", self.run("nft list ruleset"))))

    def mend(self) -> None:
        for side in (self, self.router):
            side.run("nft flush chain inet faults in")

    def throttle(self, rate: str) -> None:
        shape = f"root tbf rate {rate} burst 4k latency 100ms"
        self.run(f"tc qdisc add dev wan {shape}")
        self.router.run(f"tc qdisc add dev {self.wire} {shape}")


class Network(contextlib.ExitStack):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder, self.sites = folder, 0
        self.router = Namespace(OWN_NAMESPACES, folder / "at-router")
        self.callback(self.router.close)
        self.router.run(f"ip address add {ROUTER} dev lo; echo 1 >/proc/sys/net/ipv4/ip_forward")

    def site(self) -> Site:
        self.sites += 1
        site = Site(self.router, self.sites, self.folder / f"at-site{self.sites}")
        self.callback(site.close)
        return site
