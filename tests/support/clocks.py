"""Time, as a process sees it: a false date or clock, and what it does when left alone."""

import glob
import re
import time
from pathlib import Path

import pytest

# For members and `--ping-ms` for their relay, so that no ping falls within a test.
RARE_PING_MS = 3_600_000
RARE_PINGS = {"HACKHOUSE_PING_MS": str(RARE_PING_MS)}
# Longer than any timer that entering a room or typing leaves behind, which is a toast's 4 s.
SETTLING_SECONDS = 6
WATCHED_SECONDS = 6


class FalseTime:
    """The date as processes with this `env` see it, and with `deadlines` their other clocks too."""

    def __init__(self, folder, offset="+0d", deadlines=False):
        libraries = glob.glob("/usr/lib/*/faketime/libfaketime.so.1")
        if not libraries:
            pytest.skip("libfaketime is not installed")
        self.offset = folder / "offset"
        self.set(offset)
        self.env = {
            "LD_PRELOAD": libraries[0],
            "ASAN_OPTIONS": "verify_asan_link_order=0",
            "FAKETIME_TIMESTAMP_FILE": str(self.offset),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "0" if deadlines else "1",
        }

    def set(self, offset):
        """In libfaketime's words: "-400d", or "+2 x0.1" for two seconds ahead and slowed."""
        draft = self.offset.with_suffix(".new")
        draft.write_text(offset)
        draft.replace(self.offset)


def wakes_when_idle(*processes):
    """How often each wakes during one stretch. Only the passing of time can show that."""

    def count(process):
        status = Path(f"/proc/{process.pid}/status").read_text()
        return sum(map(int, re.findall(r"ctxt_switches:\s*(\d+)", status)))

    time.sleep(SETTLING_SECONDS)
    before = [count(process) for process in processes]
    time.sleep(WATCHED_SECONDS)
    return [count(process) - was for process, was in zip(processes, before, strict=True)]
