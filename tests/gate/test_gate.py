"""`hackhouse gate` as a script sees it. The commands here are data: nothing executes them."""

import os
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
PROGRAM = os.environ.get("HACKHOUSE", HERE.parents[1] / "build/hackhouse")
EXAMPLES = [line.split("\t") for line in (HERE / "commands.tsv").read_text().splitlines()[1:]]


def gate(plan, cwd=None):
    result = subprocess.run([PROGRAM, "gate"], input=plan, capture_output=True, cwd=cwd, check=True)
    assert result.stderr == b""
    (line,) = result.stdout.decode().splitlines()
    return line


@pytest.mark.parametrize(("verdict", "command", "why"), EXAMPLES, ids=range(len(EXAMPLES)))
def test_example(verdict, command, why):
    word, _, reason = gate(command.encode()).partition(" ")
    assert word == verdict, why
    assert bool(reason) == (verdict == "confirm")


def test_the_reason_names_the_act_and_the_path():
    assert gate(b"cd /etc\n: >> hosts\n") == "confirm changes a system file: /etc/hosts"


def test_crlf_and_a_byte_order_mark_read_the_same():
    for plan in (b"cat <<E\nreboot\nE\n", b"reboot\n"):
        assert gate(b"\xef\xbb\xbf" + plan.replace(b"\n", b"\r\n")) == gate(plan)


def test_nothing_is_run(tmp_path):
    assert gate(b"touch a $(touch b) > c", cwd=tmp_path) == "run"
    assert not list(tmp_path.iterdir())


def test_an_empty_plan_runs():
    assert gate(b"") == "run"


def test_too_long_a_plan_is_held():
    assert "262144 bytes" in gate(b"ls\n" * 100_000)
