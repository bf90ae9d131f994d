"""Three network namespaces of our own: a host and a guest, each a set delay away from a server.

Not every kernel has netem, so this file, run as a program, holds the packets of two TUN devices.
A proxy would not do: it answers TCP's acknowledgements itself, and so hides every wait for one.
"""

import collections
import contextlib
import fcntl
import os
import select
import struct
import subprocess
import sys
import time
from collections.abc import Iterator

SERVER, HOST, GUEST = "192.0.2.1", "192.0.2.2", "192.0.2.3"
TUNSETIFF, TUN_WITHOUT_HEADER = 0x400454CA, 0x1001


def inside(address: str) -> list[str]:
    """The command that puts a program at this address."""
    return ["ip", "netns", "exec", namespace(address)]


def namespace(address: str) -> str:
    return f"hackhouse-bench-{os.getpid()}-{address}"


def ip(address: str, command: str) -> None:
    subprocess.run(["ip", "-n", namespace(address), *command.split()], check=True)


@contextlib.contextmanager
def wire(address: str, seconds: float) -> Iterator[None]:
    near, far = f"to{address[-1]}", "wan"
    argv = [*inside(SERVER), sys.executable, __file__, str(seconds), near, far]
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as carrier:
        try:
            assert carrier.stdout and carrier.stdout.readline(), "cannot make a TUN device"
            ip(SERVER, f"link set {far} netns {namespace(address)}")
            for own, device, other in ((SERVER, near, address), (address, far, SERVER)):
                ip(own, f"address add {own} peer {other} dev {device}")
                ip(own, f"link set {device} up")
            yield
        finally:
            carrier.terminate()


@contextlib.contextmanager
def far_apart(round_trip: float) -> Iterator[None]:
    """`round_trip` is in seconds, from the guest to the host by way of the server."""
    with contextlib.ExitStack() as stack:
        for address in (SERVER, HOST, GUEST):
            subprocess.run(["ip", "netns", "add", namespace(address)], check=True)
            stack.callback(subprocess.run, ["ip", "netns", "delete", namespace(address)])
            ip(address, "link set lo up")
        for address in (HOST, GUEST):
            stack.enter_context(wire(address, round_trip / 4))
        yield


def open_device(name: str) -> int:
    device = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH22x", name.encode(), TUN_WITHOUT_HEADER))
    return device


def carry(seconds: float, near: int, far: int) -> None:
    held: collections.deque[tuple[float, int, bytes]] = collections.deque()
    print("ready", flush=True)
    while True:
        patience = max(0, held[0][0] - time.monotonic()) if held else None
        for source in select.select([near, far], [], [], patience)[0]:
            sink = far if source == near else near
            held.append((time.monotonic() + seconds, sink, os.read(source, 1 << 16)))
        while held and held[0][0] <= time.monotonic():
            with contextlib.suppress(OSError):  # the device is not up yet
                os.write(*held.popleft()[1:])


if __name__ == "__main__":
    carry(float(sys.argv[1]), *map(open_device, sys.argv[2:]))
