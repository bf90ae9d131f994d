"""1 GiB through /forward, beside `ssh -L`, in each direction.

The server is on the owner's loopback, in a `local` sandbox, and the client is at a guest's end.
Both are threads of this process. The two ways take turns.
"""

import contextlib
import os
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

from bench.kit import PATIENCE, mebibytes, new_house, private_sshd, report
from support.processes import House, has

MEBIBYTES = 1024
ROUNDS = 3
BLOCK = os.urandom(1 << 20)


def pour(link: socket.socket) -> None:
    for _ in range(MEBIBYTES):
        link.sendall(BLOCK)
    link.shutdown(socket.SHUT_WR)


def drain(link: socket.socket) -> None:
    room, total = bytearray(len(BLOCK)), 0
    while got := link.recv_into(room):
        total += got
    if total != MEBIBYTES * len(BLOCK):
        raise RuntimeError(f"{total} bytes came")


def seconds_to_pass(server: socket.socket, port: int, is_download: bool) -> float:
    with (
        ThreadPoolExecutor(1) as pool,
        socket.create_connection(("127.0.0.1", port), PATIENCE) as near,
        server.accept()[0] as far,
    ):
        far.settimeout(PATIENCE)
        started = time.perf_counter()
        pouring = pool.submit(pour, far if is_download else near)
        drain(near if is_download else far)
        pouring.result()
        return time.perf_counter() - started


@contextlib.contextmanager
def by_ssh(house: House, port: int) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        local = probe.getsockname()[1]
    with private_sshd(house.home) as options:
        options += ["-oExitOnForwardFailure=yes", f"-L127.0.0.1:{local}:127.0.0.1:{port}"]
        argv = ["ssh", *options, "127.0.0.1", "echo; cat"]
        with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as ssh:
            try:
                assert ssh.stdout and ssh.stdout.readline()
                yield local
            finally:
                ssh.terminate()


def run() -> None:
    with new_house() as house, socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE)
        port = server.getsockname()[1]
        host = house.host()
        guest = house.join(host, "guest")
        host.summon()
        host.grant(guest)
        host.say(f"/publish {port}")
        guest.wait("notice", text=has(f"port {port} is published"))
        ours = urlsplit(guest.ask(f"/forward {port}", "forward")["url"]).port
        with by_ssh(house, port) as peer:
            for name, is_download in (("from", True), ("to", False)):
                turns = [
                    [seconds_to_pass(server, way, is_download) for way in (ours, peer)]
                    for _ in range(ROUNDS)
                ]
                own, by_peer = map(statistics.median, zip(*turns, strict=True))
                report(f"1 GiB {name} a forwarded port", "s", own, "ssh -L", by_peer, "at most 1")
        for role, member in {"owner": host, "guest": guest}.items():
            report(f"peak memory, {role}", "MiB", mebibytes(member.pid), "limit", 32, "at most 1")
