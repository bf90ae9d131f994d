"""The ways to share a shell that the terminal benchmarks compare. Each gives the guest's terminal,
with its keys going to a bash that shows PROMPT. The host's own screen is drawn too, and dropped."""

import contextlib
import re
import subprocess
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bench.kit import Terminal, private_sshd
from support.processes import PROGRAM, House

COLS, ROWS = 160, 50
PROMPT = "§".encode()
F2, F4 = b"\033OQ", b"\033OS"


class Path(NamedTuple):
    """Where the host listens, and the command that puts a program on each side of the network."""

    address: str = "127.0.0.1"
    host_side: Sequence[str] = ()
    guest_side: Sequence[str] = ()


class Shared(NamedTuple):
    guest: Terminal
    invite: str = ""
    host: Terminal | None = None


LOOPBACK = Path()


@contextlib.contextmanager
def terminal(house: House, *argv: str) -> Iterator[Terminal]:
    with contextlib.closing(Terminal(argv, house.env, house.work, COLS, ROWS)) as opened:
        yield opened


@contextlib.contextmanager
def drained(screen: Terminal) -> Iterator[None]:
    reader = subprocess.Popen(
        ["cat"], stdin=screen.fd, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    try:
        yield
    finally:
        reader.kill()
        reader.wait()


def settle(guest: Terminal) -> None:
    guest.type(b"PS1=$'\\xc2\\xa7 '; clear\r")
    guest.expect(PROMPT)
    guest.rest(0.5)


@contextlib.contextmanager
def bare(house: House, path: Path = LOOPBACK) -> Iterator[Shared]:
    with terminal(house, *path.guest_side, "bash") as shell:
        settle(shell)
        yield Shared(shell)


@contextlib.contextmanager
def ours(house: House, path: Path = LOOPBACK, *flags: str) -> Iterator[Shared]:
    hosting = ("host", "--name", "host", "--listen", f"{path.address}:0", *flags)
    with terminal(house, *path.host_side, PROGRAM, *hosting) as host:
        invite = host.find(rb"hackhouse://[\d.:]+#[\w-]{71}").decode()
        joining = ("join", invite, "--name", "guest")
        with terminal(house, *path.guest_side, PROGRAM, *joining) as guest:
            host.expect(b"guest")
            with drained(host):
                host.type(b"/sbx local\r/grant guest\r")
                guest.expect(b"now drive")
                guest.rest(0.5)
                host.type(F4)
                guest.type(F2 + F4)
                guest.rest(0.5)
                settle(guest)
                yield Shared(guest, invite, host)


@contextlib.contextmanager
def ours_in_line_mode(house: House) -> Iterator[Shared]:
    host = house.host("--size", f"{COLS}x{ROWS}", name="host")
    host.summon()
    with terminal(house, PROGRAM, "join", host.invite, "--name", "guest") as guest:
        guest.expect(b"host")
        host.say("/grant guest")
        guest.expect(b"now drive")
        guest.rest(0.5)
        guest.type(F2 + F4)
        guest.rest(0.5)
        settle(guest)
        yield Shared(guest, host.invite)


@contextlib.contextmanager
def ssh_tmux(house: House) -> Iterator[Shared]:
    with (
        private_sshd(house.home) as options,
        tmux_by(house, ("ssh", *options, "-tt", "127.0.0.1")) as shared,
    ):
        yield shared


@contextlib.contextmanager
def tmux_by(house: House, login: Sequence[str]) -> Iterator[Shared]:
    tmux = ("tmux", "-u", "-f", "/dev/null", "-S", str(house.home / "tmux"))
    with terminal(house, *tmux, "new", "bash") as host:
        try:
            host.expect(b"bash")
            with drained(host), terminal(house, *login, *tmux, "attach") as guest:
                guest.expect(b"bash")
                settle(guest)
                yield Shared(guest)
        finally:
            subprocess.run([*tmux, "kill-server"], check=False)


@contextlib.contextmanager
def mosh(house: House, path: Path = LOOPBACK) -> Iterator[Shared]:
    server = subprocess.run(
        [*path.host_side, "mosh-server", "new", "-i", path.address, "--", "bash"],
        env=house.env | {"MOSH_SERVER_NETWORK_TMOUT": "10"},
        cwd=house.work,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=True,
    )
    port, key = re.findall(r"MOSH CONNECT (\d+) (\S+)", server.stdout)[0]
    client = ("env", f"MOSH_KEY={key}", "mosh-client", path.address, port)
    with terminal(house, *path.guest_side, *client) as guest:
        guest.expect(b"$")
        settle(guest)
        yield Shared(guest)
