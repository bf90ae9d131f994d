"""The checks of bench/tasks.py can pass, and can fail."""

import runpy
import shutil
import subprocess
from pathlib import Path

import pytest

from agent.kit import plan

BENCH = runpy.run_path(str(Path(__file__).parents[2] / "bench/tasks.py"))


@pytest.mark.parametrize("task", BENCH["TASKS"] + BENCH["FRESH_TASKS"], ids=lambda task: task.name)
def test_a_check_passes_only_after_the_solution(task, tmp_path):
    def succeeds(script):
        return subprocess.run(["bash", "-c", script], cwd=tmp_path).returncode == 0

    assert succeeds(task.setup)
    assert not succeeds(task.check)
    assert succeeds(task.solution)
    assert succeeds(task.check)


@pytest.mark.parametrize("solved", [True, False])
def test_an_attempt_is_judged_in_its_sandbox(house, server, solved):
    if not shutil.which("bwrap"):
        pytest.skip("bwrap is not installed")
    task = next(task for task in BENCH["TASKS"] if task.name == "filter")
    server.script(plan(task.solution if solved else "touch errors.txt"))
    flags = [*server.flags(), "--harness", "simple"]
    assert BENCH["attempt"](house, task, "bwrap", flags) == (solved, "simple, done")
