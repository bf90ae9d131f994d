"""From /sbx to a prompt, beside the bare engine starting the same shell.

Ours is timed in a room that is already open, from typing the line until /screen shows a prompt. The
image is a small Debian one, provisioned and cached beforehand. The two take turns, and the figures
are medians.
"""

import contextlib
import statistics
import time
from collections.abc import Sequence

from bench import kit
from engines.fixtures import Site, Yard
from support.processes import Member

ROUNDS = 15
BWRAP_ALLOWANCE_MS = 50
BARE_BWRAP = [
    *("bwrap", "--unshare-all", "--ro-bind", "/usr", "/usr", "--proc", "/proc", "--dev", "/dev"),
    *(word for name in ("bin", "lib", "lib64") for word in ("--symlink", f"usr/{name}", name)),
    "sh",
]


def ours(owner: Member, engine: str) -> float:
    started = time.perf_counter()
    owner.ask(f"/sbx {engine}", "sandbox", state="ready")
    while not any(row.endswith("$") for row in owner.screen()["rows"]):
        time.sleep(0.001)
    taken = time.perf_counter() - started
    owner.ask("/sbx stop", "sandbox", state="stopped")
    return taken * 1000


def bare(site: Site, command: Sequence[str], prompt: bytes) -> float:
    started = time.perf_counter()
    terminal = kit.Terminal([*site.yard.become, *command], site.env, site.home, 80, 24)
    terminal.expect(prompt)
    taken = time.perf_counter() - started
    terminal.type(b"exit\r")
    terminal.process.wait(kit.PATIENCE)
    terminal.close()
    return taken * 1000


def compare(site: Site, command: Sequence[str], prompt: bytes) -> tuple[float, float]:
    with kit.new_house() as house:
        owner = site.host(house)
        pairs = [(ours(owner, site.engine), bare(site, command, prompt)) for _ in range(ROUNDS + 1)]
    own, peer = zip(*pairs[1:], strict=True)
    return statistics.median(own), statistics.median(peer)


def run() -> None:
    with contextlib.closing(Yard()) as yard:
        site = Site(yard, "podman")
        site.config.with_name("setup.sh").write_text("#!/bin/sh\ntouch /prepared\n")
        site.configure(provision="setup.sh")
        own, peer = compare(site, ["podman", "run", "--rm", "-it", str(site.image), "sh"], b"# ")
        kit.report("/sbx podman to a prompt", "ms", own, "podman run", peer, "at most 1.5")

        own, peer = compare(Site(yard, "bwrap"), BARE_BWRAP, b"$ ")
        reach = f"at most {2 + BWRAP_ALLOWANCE_MS / peer:.1f}, which is twice plus 50 ms"
        kit.report("/sbx bwrap to a prompt", "ms", own, "bwrap", peer, reach)
