"""scripts/check_layers.py, on small trees of its own."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/check_layers.py"
HEADERS = {
    "base/buf.h": "",
    "base/stdio_lines.h": "",
    "base/process/process.h": "",
    "net/conn.h": "",
    "room/room.h": "/* room.h: a private message goes to one member. */",
    "room/internal.h": "",
    "relay/server_private.h": "",
    "relay/classic/private.h": "",
    "sandbox/task/task.h": "/* task.h: what the files of this folder share. */",
    "term/scan.h": "/* scan.h: finds the end of a run. Private\n * to term/. */",
    "tui/tui.h": "",
}


def check(folder, source, line):
    for name, text in (HEADERS | {source: f"/* A\n * file. */\n{line}\n"}).items():
        (folder / "src" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "src" / name).write_text(text)
    return subprocess.run([sys.executable, SCRIPT], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("source", "line", "reason"),
    [
        ("room/a.c", '#include "tui/tui.h"', "may not include tui/"),
        ("room/a.c", '  #  include"net/conn.h"', "may not include net/"),
        ("room/a.c", '#include "../tui/tui.h"', "write"),
        ("room/a.c", '#include "base/../tui/tui.h"', "write"),
        ("client/a.c", "#include <tui/tui.h>", "write"),
        ("client/a.c", "#include <./tui/tui.h>", "write"),
        ("client/a.c", "#include HEADER", "write"),
        ("room/a.c", '#include "base/stdio_lines.h"', "no I/O"),
        ("wire/deep/a.h", '#include "base/process/process.h"', "no I/O"),
        ("term/a.c", "#include <fcntl.h>", "no I/O"),
        ("gate/a.c", "#include <unistd.h>", "no I/O"),
        ("gate/a.c", '#include "net/conn.h"', "no I/O"),
        ("gate/a.c", 'FILE *file = fopen("a", "r");', "fopen()"),
        ("base/buf.h", '#include "base/stdio_lines.h"', "no I/O"),
        ("client/a.c", '#include "room/internal.h"', "private to room/"),
        ("cli/a_test.c", '#include "relay/server_private.h"', "private to relay/"),
        ("relay/a.c", '#include "relay/classic/private.h"', "private to relay/classic/"),
        ("sandbox/a.c", '#include "sandbox/task/task.h"', "private to sandbox/task/"),
        ("tui/a.c", '#include "term/scan.h"', "private to term/"),
        ("net/a.c", "socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);", "has SOCK_CLOEXEC"),
        ("base/file.c", "pipe2(ends, 0);", "base/platform.h"),
    ],
)
def test_a_breach_is_named_with_its_line(tmp_path, source, line, reason):
    done = check(tmp_path, source, line)
    assert done.returncode == 1
    assert done.stdout.startswith(f"src/{source}:3: ") and reason in done.stdout


def test_a_new_folder_needs_a_row(tmp_path):
    assert "no row" in check(tmp_path, "novel/a.c", "").stdout


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("gate/a.c", '#include "room/room.h"\n#include "base/buf.h"\n#include <stdio.h>'),
        ("gate/a.c", 'snprintf(to, size, "system(%c", \'"\'); /* not popen() */'),
        ("room/a_test.c", "#include <unistd.h>"),
        ("net/a.c", "#include <net/if.h>"),
        ("base/platform_linux.c", "pipe2(ends, 0);"),
        ("sandbox/engine/steward/a.c", "prctl(0);"),
        ("relay/classic/a.c", '#include "relay/server_private.h"'),
    ],
)
def test_what_the_layout_allows_passes(tmp_path, source, line):
    done = check(tmp_path, source, line)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
