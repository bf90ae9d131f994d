"""/project and checkpoints on a checkout of 50,000 files, beside git itself.

The sandbox is `local`, so that both sides write to the same file system. The checkout is packed, as
a clone is. Ours and the peer take turns, and the figures are medians. A checkpoint is timed from
/ai !task until the task starts, with one file changed since the last.
"""

import contextlib
import random
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from agent.kit import ENDED, Room
from bench import kit
from project.kit import GIT_ENV, Checkout
from standins.model_server import ModelServer
from support.processes import Member

FOLDERS, FILES_IN_EACH = 500, 100
BRING_ROUNDS, CHECKPOINT_ROUNDS = 5, 11
CHECKPOINT_ALLOWANCE_MS = 100
CHAT_PAUSE = 0.1


def make_checkout(path: Path) -> Checkout:
    """Files of about 2 KiB, which compress as source does."""
    chance = random.Random(1)
    words = [chance.randbytes(3).hex() for _ in range(200)]
    for number in range(FOLDERS):
        folder = path / f"part{number // 25}/module{number}"
        folder.mkdir(parents=True)
        for name in range(FILES_IN_EACH):
            (folder / f"{name}.c").write_text(" ".join(chance.choices(words, k=300)) + "\n")
    checkout = Checkout(path)
    checkout.sh("git init -q; git -c core.bigFileThreshold=1 add .; git commit -qm first")
    return checkout


def seconds(action: Callable[..., object], *args: object, **options: object) -> float:
    started = time.perf_counter()
    action(*args, **options)
    return time.perf_counter() - started


def git(*args: str | Path) -> None:
    env = GIT_ENV | {"GIT_OPTIONAL_LOCKS": "1"}
    subprocess.run(["git", *args], env=env, check=True, stdout=subprocess.DEVNULL)


@contextlib.contextmanager
def chatting(guest: Member, times: list[float]) -> Iterator[None]:
    """Each line goes through the owner's process, which is the relay too, and back."""
    done = threading.Event()

    def chat() -> None:
        while not done.is_set():
            times.append(seconds(guest.chat, f"line {len(times)}") * 1000)
            done.wait(CHAT_PAUSE)

    thread = threading.Thread(target=chat)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def compare_bringing(room: Room, guest: Member, chat: list[float]) -> None:
    checkout = make_checkout(room.work / "large")
    own, peer = [], []
    for turn in range(BRING_ROUNDS):
        with chatting(guest, chat):
            line = f"/project {checkout}"
            own.append(seconds(room.alice.ask, line, "project", patience=kit.PATIENCE))
        peer.append(
            seconds(git, "clone", "-q", "--no-hardlinks", checkout.path, room.work / f"{turn}")
        )
    print("turns, ours/git's:", *(f"{a:.2f}/{b:.2f}" for a, b in zip(own, peer, strict=True)))
    medians = statistics.median(own), statistics.median(peer)
    kit.report("/project", "s", medians[0], "git clone --no-hardlinks", medians[1], "at most 1.5")


def compare_checkpoints(room: Room, guest: Member, chat: list[float]) -> None:
    alice = room.alice
    copy = Path(alice.seen("project")[-1]["path"])
    room.granted("--harness", "native")
    own, peer = [], []
    for turn in range(CHECKPOINT_ROUNDS + 1):
        (copy / "part0/module0/0.c").write_text(f"{turn}\n")
        room.server.script("Done.")
        mark = alice.mark()
        with chatting(guest, chat):
            own.append(
                seconds(alice.ask, "/ai !work", "task", state="started", patience=kit.PATIENCE)
                * 1000
            )
            assert alice.wait("task", after=mark, state=ENDED)["changed"] == []
        peer.append(seconds(git, "-C", copy, "status") * 1000)
    print(f"the first checkpoint: {own[0] / 1000:.2f} s")
    status = statistics.median(peer[1:])
    reach = f"at most {2 + CHECKPOINT_ALLOWANCE_MS / status:.1f}, which is twice plus 100 ms"
    kit.report("a later checkpoint", "ms", statistics.median(own[1:]), "git status", status, reach)


def run() -> None:
    with kit.new_house() as house, ModelServer() as server:
        room, chat = Room(house, server), list[float]()
        room.alice.summon()
        guest = room.join("bob")
        compare_bringing(room, guest, chat)
        compare_checkpoints(room, guest, chat)
        print(f"the owner's peak memory: {kit.mebibytes(room.alice.pid):.1f} MiB (reach: under 32)")
        print(
            f"chat meanwhile, of {len(chat)} lines: median {statistics.median(chat):.1f} ms, "
            f"p99 {kit.percentile(chat, 0.99):.1f} ms, most {max(chat):.1f} ms (reach: under 50)"
        )
