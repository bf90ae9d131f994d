"""A host in a line mode, whose output nobody reads."""

import re
import signal
import threading

from support.peer import Peer
from support.processes import PATIENCE, Member, has

# JSON takes two bytes for each backslash, so these come to 70 MiB, of which 127 lines fit.
LINES, PADDING = 140, "\\" * (256 * 1024 - 4)


class Stallable(Member):
    def __init__(self, argv, **launch):
        self.reading = threading.Event()
        self.reading.set()
        super().__init__(argv, **launch)

    def _take(self, line):
        self.reading.wait()
        # What was being written when the process ended is cut short.
        if line.endswith("}"):
            super()._take(line.replace("\\\\", ""))


def flood(peer, member):
    """Returns once the member has had it all, which its refusal of a stream shows."""
    mark = len(peer.heard)
    for number in range(LINES):
        peer.chat(f"{number:03}{PADDING}")
    peer.send(member, "stream", {"op": "open", "id": mark, "opener": True, "service": "none"})
    peer.wait("stream", after=mark)


def test_the_room_goes_on_and_the_gap_is_marked_and_signals_work(house):
    flags = ("--json", "--name", "alice", "--listen", "127.0.0.1:0")
    alice = house.start("host", *flags, kind=Stallable)
    ready = alice.wait("ready")
    try:
        with Peer(ready["invite"]) as peer:
            alice.reading.clear()
            flood(peer, ready["id"])
            alice.say("still here")
            peer.wait("chat", lambda heard: heard.data == b"still here")

            alice.reading.set()
            gap = alice.wait("error", text=has("left out here, as 64 MiB of output"))
            alice.wait("chat", text="still here")
            missing = int(re.match(r"\d+", gap["text"])[0])
            assert 127 <= LINES - missing <= 130, "the pipe and its reader hold a little too"
            assert alice.chats() == [f"{n:03}" for n in range(LINES - missing)] + ["still here"]

            alice.reading.clear()
            flood(peer, ready["id"])
            alice.signal(signal.SIGTERM)
            peer.wait("bye")
            assert alice.popen.wait(PATIENCE) == 0
    finally:
        alice.reading.set()
