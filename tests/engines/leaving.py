"""Holding work half-way, so that a test can leave in the middle of it."""

import contextlib
import os
import signal
from pathlib import Path


def descendants(pid):
    for child in map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()):
        yield child
        with contextlib.suppress(OSError):
            yield from descendants(child)


@contextlib.contextmanager
def frozen_sandbox(pid):
    """Stops all that this owner has started, which on `local` and `bwrap` is the sandbox."""

    def tell(number):
        for process in processes:
            with contextlib.suppress(ProcessLookupError):
                os.kill(process, number)

    processes = list(descendants(pid))
    tell(signal.SIGSTOP)
    try:
        yield
    finally:
        tell(signal.SIGCONT)


class Saves:
    """The site's real engine, whose commits wait until they are let through or failed."""

    def __init__(self, site):
        self.site, self.verdict = site, site.home / "verdict"
        site.add_program(
            site.tool,
            f"""#!/bin/sh
            if [ "$1" = commit ]; then
                for try in $(seq 1200); do [ -s {self.verdict} ] && break; sleep 0.05; done
                grep -q pass {self.verdict} || {{ echo 'Error: no space left' >&2; exit 1; }}
            fi
            exec /usr/bin/{site.tool} "$@"
            """,
        )

    def let_through(self):
        self.verdict.write_text("pass")

    def fail(self):
        self.verdict.write_text("fail")


def saved_file(site, label, path):
    image = f"localhost/hackhouse-snapshot-{site.yard.user.pw_uid}:{label}"
    done = site.run(site.tool, "run", "--rm", "--pull=never", "--entrypoint=cat", image, path)
    assert done.returncode == 0, done.stderr
    return done.stdout
