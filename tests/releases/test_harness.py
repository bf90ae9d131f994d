"""A release that cannot be tested is never passed over in silence."""

import os
import shutil
import subprocess
import sys

import pytest

from engines.downloads import ROOT

SKIPS = """
import pytest
def test_in_its_body(): pytest.skip("no tool")
@pytest.mark.skipif(True, reason="no tool")
def test_by_a_mark(): pass
@pytest.mark.xfail
def test_expected_to_fail(): assert False
def test_without_history(released): pass
"""


@pytest.mark.parametrize(("ci", "summary"), [("", "4 skipped, 1 xfailed"), ("true", "3 errors")])
def test_a_skip_is_explained_and_fails_in_ci(tmp_path, ci, summary):
    shutil.copy(ROOT / "tests/conftest.py", tmp_path)
    (tmp_path / "test_cases.py").write_text(SKIPS)
    (tmp_path / "test_module.py").write_text("import pytest\npytest.importorskip('absent')\n")
    subprocess.run(["git", "init", "-q", "--bare", tmp_path / "empty"], check=True)
    env = {
        "PATH": os.environ["PATH"],
        "CI": ci,
        "PYTHONPATH": str(ROOT / "tests"),
        "GIT_DIR": str(tmp_path / "empty"),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }
    command = [sys.executable, "-m", "pytest", "-ra", "--continue-on-collection-errors"]
    command += ["-k", "not without_history or 546ddfb"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert summary in done.stdout and "git fetch --unshallow" in done.stdout, done.stdout
    assert done.returncode == (1 if ci else 0)
    assert not ci or "2 failed" in done.stdout
