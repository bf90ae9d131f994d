"""The relay at its usual size and at ten times that, without TLS. Each cost is for one unit of
work, so a ratio near 1 means that the whole grows in step with the work."""

import contextlib
import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from nacl.signing import SigningKey

from bench.kit import allow_all_descriptors, cpu_seconds, mebibytes, report
from relay import kit

LINE = bytes(200)
REPEATS = 5
ROOMY = ("--no-tls", "--max-per-address=1M", "--max-members=4000", "--max-history-bytes=64M")

Costs = dict[tuple[str, str], float]


class Subject:
    """A relay, and what has been spent since it was made."""

    def __init__(self, relay: kit.Relay) -> None:
        self.relay, self.members = relay, list[kit.Member]()
        # The first member pages in the code that all of them need.
        self.enter(1 << 30)
        self.memory_at_rest = mebibytes(relay.process.pid, "RssAnon")

    def enter(self, room: int) -> kit.Member:
        self.members.append(kit.Member(self.relay.place, SigningKey(room.to_bytes(32))).enter())
        return self.members[-1]

    def kibibytes(self) -> float:
        return 1024 * (mebibytes(self.relay.process.pid, "RssAnon") - self.memory_at_rest)

    def microseconds(self, job: Callable[[], object]) -> float:
        spent = []
        for _ in range(REPEATS):
            before = cpu_seconds(self.relay.process.pid)
            job()
            spent.append(cpu_seconds(self.relay.process.pid) - before)
        return statistics.median(spent) * 1e6


@contextlib.contextmanager
def new_subject(*flags: str) -> Iterator[Subject]:
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as ending:
        relay = kit.Relay(Path(folder) / "log", *ROOMY, "--ping-ms=3600000", *flags)
        ending.callback(relay.kill)
        subject = Subject(relay)
        yield subject
        for member in subject.members:
            member.close()


def talk(rooms: list[list[kit.Member]]) -> None:
    """One line in each."""
    for room in rooms:
        room[0].post(LINE, kit.STATE)
        for reader in room[1:]:
            reader.next_of(kit.POSTED)


def with_members(count: int) -> Costs:
    with new_subject() as subject:
        room = [subject.enter(0) for _ in range(count)]
        memory, lines = subject.kibibytes(), 5000 // count
        time = subject.microseconds(lambda: talk([room] * lines))
        return {
            ("memory for a member", "KiB"): memory / count,
            ("CPU for a delivery", "µs"): time / lines / (count - 1),
        }


def with_rooms(count: int) -> Costs:
    with new_subject() as subject:
        rooms = [[subject.enter(number) for _ in range(2)] for number in range(count)]
        memory, laps = subject.kibibytes(), 1000 // count
        time = subject.microseconds(lambda: talk(rooms * laps))
        return {
            ("memory for a room of two", "KiB"): memory / count,
            ("CPU for a delivery", "µs"): time / count / laps,
        }


def with_history(count: int) -> Costs:
    with new_subject(f"--max-history={count}") as subject:
        talker = subject.enter(0)

        def chat(lines: int) -> None:
            for _ in range(lines // 100):
                talker.link.sendall(kit.frame(bytes([kit.POST, kit.CHAT]) + LINE) * 100)
                talker.catch_up()

        chat(count)
        memory = subject.kibibytes()
        adding = subject.microseconds(lambda: chat(5000))
        replaying = subject.microseconds(lambda: subject.enter(0))
        return {
            ("memory for a line", "KiB"): memory / count,
            ("CPU to keep one more", "µs"): adding / 5000,
            ("CPU to replay one", "µs"): replaying / count,
        }


def run() -> None:
    allow_all_descriptors()
    for what, measure, usual in (
        ("members in a room", with_members, 50),
        ("rooms", with_rooms, 100),
        ("lines of history", with_history, 1000),
    ):
        small, large = measure(usual), measure(10 * usual)
        for (name, unit), cost in large.items():
            label = f"{10 * usual} {what}, {name}"
            report(label, unit, cost, f"with {usual}", small[name, unit], "about 1")
