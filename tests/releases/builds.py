"""The released versions, each built once from this repository's history."""

import os
import subprocess
from pathlib import Path

from engines.downloads import ROOT, cached

# A new release is one more line.
RELEASES = [
    "546ddfb545d603578b44d3d5c5ee224b47e5bcb8",
]
OPTIONS = ["-Doptimization=0", "-Ddebug=false", "-Dtests=disabled", "-Dweb=enabled"]


class NoHistoryError(Exception):
    pass


def run(*command, **launch):
    done = subprocess.run(command, capture_output=True, **launch)
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")[-4000:]
    return done.stdout


def has_commit(commit):
    look = ["git", "-C", ROOT, "cat-file", "-e", f"{commit}^{{tree}}"]
    return subprocess.run(look, capture_output=True).returncode == 0


def build(commit) -> Path:
    """A folder with the release's `hackhouse`, and its manual in `docs`."""

    def make(to):
        if not has_commit(commit):
            raise NoHistoryError(
                f"the release {commit[:7]} is not in this copy's history, so nothing is tested "
                "against it; in a shallow clone, run 'git fetch --unshallow'"
            )
        source = to.parent / "source"
        source.mkdir()
        run("tar", "-xC", source, input=run("git", "-C", ROOT, "archive", commit))
        run("meson", "setup", "build", *OPTIONS, cwd=source)
        run("ninja", f"-j{os.cpu_count()}", "-C", "build", "hackhouse", cwd=source)
        to.mkdir()
        (source / "build/hackhouse").rename(to / "hackhouse")
        (source / "docs").rename(to / "docs")

    return cached(f"release-{commit[:12]}", make)


if __name__ == "__main__":
    for release in RELEASES:
        build(release)
