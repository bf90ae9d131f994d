"""The relay's peak memory, with every limit met at once, beside the bound in docs/relay.md."""

import contextlib
import tempfile
from pathlib import Path

from nacl.signing import SigningKey

from bench.kit import allow_all_descriptors, mebibytes, report
from relay import kit

CONNECTIONS, ROOMS, HISTORY = 1000, 200, 1000
BUFFERS_MIB, HISTORY_MIB = 96, 48
BOUND_MIB = 20 + CONNECTIONS / 16 + BUFFERS_MIB + HISTORY_MIB + ROOMS * HISTORY * 72 / 2**20


def fill_history(talker: kit.Member) -> None:
    for _ in range(HISTORY // 100):
        talker.link.sendall(kit.frame(bytes([kit.POST, kit.CHAT]) + bytes(400)) * 100)
        talker.catch_up()


def fill_queue(talker: kit.Member, size: int, count: int) -> None:
    talker.link.sendall(kit.frame(bytes([kit.POST, kit.STATE]) + bytes(size)) * count)
    talker.catch_up()


def run() -> None:
    allow_all_descriptors()
    flags = (
        f"--max-connections={CONNECTIONS} --max-rooms={ROOMS} --max-buffers={BUFFERS_MIB}M "
        f"--max-history-total={HISTORY_MIB}M --max-per-address=1M --ping-ms=3600000"
    )
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as ending:
        relay = kit.Relay(Path(folder) / "log", *flags.split())
        ending.callback(relay.kill)
        doors = [SigningKey.generate() for _ in range(ROOMS)]
        # These never read.
        rooms = [
            [kit.Member(relay.place, door).enter() for _ in range(CONNECTIONS // ROOMS - 1)]
            for door in doors
        ]
        talkers = [kit.Member(relay.place, door).enter() for door in doors]
        for member in [*talkers, *(member for room in rooms for member in room)]:
            ending.callback(member.close)
        for talker in talkers:
            fill_history(talker)
        for number, talker in enumerate(talkers):
            with contextlib.suppress(kit.Closed, OSError):
                fill_queue(talker, *((0, 10_000) if number % 2 else (100_000, 10)))
        for talker in talkers:
            with contextlib.suppress(OSError):
                talker.link.sendall(kit.frame(bytes(1 << 20))[:-1])
        kit.until(lambda: relay.hits("max-buffers") > 0)
        peak = mebibytes(relay.process.pid)
        report("relay memory at its limits", "MiB", peak, "the bound", BOUND_MIB, "at most 1")
