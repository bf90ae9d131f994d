import subprocess

import pytest

from engines.fixtures import *  # noqa: F403
from transfer.ways import ways_for  # noqa: F401


@pytest.fixture
def small_disk(tmp_path):
    inbox = tmp_path / "inbox"
    inbox.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=12m", "tmpfs", inbox]
    if subprocess.run(mount, capture_output=True, check=False).returncode:
        pytest.skip("mounting a small tmpfs needs root")
    yield inbox
    subprocess.run(["umount", "--lazy", inbox], check=True)
