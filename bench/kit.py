"""What the benchmarks share: a house for our processes, a private sshd, a PTY, and reporting."""

import contextlib
import fcntl
import os
import re
import resource
import select
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
import termios
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from support.processes import PROGRAM, House, wait_until

PATIENCE = 120


def report(measure: str, unit: str, own: float, peer_name: str, peer: float, reach: str) -> None:
    print(
        f"{measure}: {own:.3g} {unit}, {peer_name} {peer:.3g} {unit}, "
        f"ratio {own / peer:.2f} (reach: {reach})",
        flush=True,
    )


def percentile(values: Sequence[float], part: float) -> float:
    return sorted(values)[min(len(values) - 1, int(len(values) * part))]


def cpu_seconds(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def mebibytes(pid: int, field: str = "VmHWM") -> float:
    """Peak resident memory, or another field of the process's status."""
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0]) / 1024


def allow_all_descriptors() -> int:
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    return most


def find_program(name: str) -> str | None:
    return shutil.which(name) or shutil.which(name, path="/usr/sbin")


@contextlib.contextmanager
def new_house() -> Iterator[House]:
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(House(Path(folder))) as house:
        yield house


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def private_sshd(folder: Path) -> Iterator[list[str]]:
    """Gives the options with which ssh or scp logs in to 127.0.0.1 as this user."""
    for key in ("host_key", "user_key"):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host_key\nPidFile none\nUsePAM no\n"
        f"AuthorizedKeysFile {folder}/user_key.pub\nStrictModes no\nPasswordAuthentication no\n"
        f"SetEnv HOME={folder} LANG=C.UTF-8\nSubsystem sftp internal-sftp\nLogLevel QUIET\n"
    )
    host_key = (folder / "host_key.pub").read_text()
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {host_key}")
    options = [f"Port={port}", f"UserKnownHostsFile={folder}/known_hosts", "BatchMode=yes"]
    options += [f"IdentityFile={folder}/user_key", "IdentitiesOnly=yes", "IdentityAgent=none"]
    sshd = subprocess.Popen([find_program("sshd") or "sshd", "-D", "-f", folder / "sshd_config"])
    try:
        wait_until(lambda: is_listening(port), "sshd")
        yield ["-F", "none", *(f"-o{option}" for option in options)]
    finally:
        sshd.terminate()
        sshd.wait()


class Terminal:
    """A program on a PTY, typed at and read as a person's terminal would."""

    def __init__(
        self, argv: Sequence[str], env: Mapping[str, str], cwd: Path, cols: int, rows: int
    ) -> None:
        self.fd, inner = os.openpty()
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("4H", rows, cols, 0, 0))
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *argv], env=env, cwd=cwd, stdin=inner, stdout=inner, stderr=inner
        )
        os.close(inner)
        self.is_ours = PROGRAM in argv
        self.recent = b""

    def type(self, keys: bytes) -> None:
        os.write(self.fd, keys)

    def read(self, patience: float) -> bytes:
        ready = select.select([self.fd], [], [], max(0, patience))[0]
        chunk = os.read(self.fd, 1 << 16) if ready else b""
        self.recent = self.recent[-256:] + chunk
        return chunk

    def expect(self, mark: bytes) -> None:
        """Reads until `mark` is drawn anew."""
        deadline = time.monotonic() + PATIENCE
        self.recent = b""
        while mark not in self.recent:
            if not self.read(deadline - time.monotonic()):
                raise TimeoutError(f"{mark!r} was never drawn; the last was {self.recent!r}")

    def find(self, pattern: bytes) -> bytes:
        """Reads until something that matches is drawn."""
        drawn = b""
        while not (found := re.search(pattern, drawn)):
            if not (chunk := self.read(PATIENCE)):
                raise TimeoutError(f"nothing like {pattern!r} in {drawn!r}")
            drawn += chunk
        return found[0]

    def rest(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self.read(left)

    def close(self) -> None:
        # A hang-up would leave a room running in the background.
        if self.is_ours:
            self.process.terminate()
            with contextlib.suppress(OSError):
                while self.read(PATIENCE):
                    pass
        self.process.send_signal(signal.SIGHUP)
        os.close(self.fd)
        self.process.wait(PATIENCE)
