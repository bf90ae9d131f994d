"""A 1 GiB file to one member, beside scp; and a guest's key to its echo meanwhile, beside idle.

Our time runs from /send to the receipt, and includes both sides' check of the whole file. scp uses
a connection that is logged in already, as our members are. The two take turns.
"""

import contextlib
import filecmp
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bench import shared_shells
from bench.echo import GAP, Typist, compare
from bench.kit import PATIENCE, mebibytes, new_house, private_sshd, report
from support.processes import House, Member, wait_until

MEBIBYTES = 1024
ROUNDS = 3
KEYS = 400


def make_file(path: Path) -> Path:
    with open(path, "wb") as file:
        for _ in range(MEBIBYTES):
            file.write(os.urandom(1 << 20))
        os.fsync(file.fileno())
    return path


def send(sender: Member, receiver: Member, path: Path) -> Path:
    sent, offered = sender.mark(), receiver.mark()
    sender.say(f"/send {receiver.name} {path}")
    receiver.wait("offer", after=offered, patience=PATIENCE)
    receiver.say("/accept")
    sender.wait("file", after=sent, patience=PATIENCE, state="sent")
    return Path(receiver.wait("file", after=offered, state="received")["path"])


@contextlib.contextmanager
def logged_in_scp(house: House) -> Iterator[Callable[[Path], Path]]:
    control, copy = house.home / "control", house.home / "copy"
    with private_sshd(house.home) as options:
        options.append(f"-oControlPath={control}")

        def scp(path: Path) -> Path:
            subprocess.run(["scp", "-q", *options, path, f"127.0.0.1:{copy}"], check=True)
            return Path(copy)

        with subprocess.Popen(["ssh", *options, "-MN", "127.0.0.1"]) as master:
            try:
                wait_until(control.exists, "ssh to log in")
                yield scp
            finally:
                master.terminate()


def seconds_to_copy(copier: Callable[[Path], Path], path: Path) -> float:
    started = time.perf_counter()
    copy = copier(path)
    seconds = time.perf_counter() - started
    if not filecmp.cmp(path, copy, shallow=False):
        raise RuntimeError(f"{copy} differs from {path}")
    copy.unlink()
    return seconds


def measure_speed(house: House, path: Path) -> None:
    host = house.host()
    guest, other = house.join(host, "guest"), house.join(host, "other")
    with logged_in_scp(house) as scp:
        ways: dict[str, Callable[[Path], Path]] = {
            "from the host": lambda path: send(host, guest, path),
            "between two guests": lambda path: send(other, guest, path),
            "scp": scp,
        }
        rounds = [[seconds_to_copy(way, path) for way in ways.values()] for _ in range(ROUNDS)]
    *ours, by_scp = map(statistics.median, zip(*rounds, strict=True))
    for name, seconds in zip(ways, ours, strict=False):
        report(f"1 GiB {name}", "s", seconds, "scp", by_scp, "at most 0.8")
    for role, member in {"sender and relay": host, "sender": other, "receiver": guest}.items():
        report(f"peak memory, {role}", "MiB", mebibytes(member.pid), "limit", 32, "at most 1")


def measure_typing(house: House, path: Path) -> None:
    """The file goes from the shell's owner to the typist, so the echo shares its whole path."""
    inbox = house.home / "Downloads/hackhouse"
    idle: list[float] = []
    busy: list[float] = []
    with shared_shells.ours(house) as (guest, _, host):
        assert host
        typist = Typist(house, guest)

        def press() -> float:
            guest.rest(GAP)
            return typist.milliseconds_to_echo()

        while len(busy) < KEYS:
            host.type(f"/send guest {path}\r".encode())
            guest.expect(b"/accept")
            guest.type(shared_shells.F2 + b"/accept\r" + shared_shells.F2)
            wait_until(lambda: list(inbox.glob(".*")), "the transfer to start")
            while not (inbox / path.name).exists():
                busy.append(press())
            (inbox / path.name).unlink()
            idle += [press() for _ in range(len(busy) - len(idle))]
    compare("key to echo during a transfer", busy, "idle", idle, "none", "at most 2")


def run() -> None:
    with new_house() as house:
        path = make_file(house.work / "load")
        measure_speed(house, path)
        measure_typing(house, path)
