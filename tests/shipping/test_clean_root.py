"""Both ways of installing, for an ordinary user of a Debian 12 with nothing on it."""

import os
import shutil
import subprocess

import pytest

from engines.downloads import small_tar
from shipping.kit import ROOT, CleanRoot, do_the_main_job, package

pytestmark = [
    pytest.mark.real,
    pytest.mark.timeout(1500),
    pytest.mark.skipif(os.geteuid() != 0, reason="entering another root needs root"),
]


@pytest.fixture
def clean(tmp_path):
    root = CleanRoot(tmp_path, small_tar())
    root.append("etc/sudoers.d/user", "user ALL=(ALL) NOPASSWD: ALL")
    yield root
    root.close()


def test_from_a_clone(clean, house, server):
    # This machine may reach npm's packages through a proxy with a certificate of its own.
    authorities = "usr/local/share/ca-certificates"
    shutil.copytree(f"/{authorities}", clean.path / authorities, dirs_exist_ok=True)
    origin = clean.path / "srv/hackhouse.git"
    subprocess.check_call(["git", "clone", "-q", "--bare", f"file://{ROOT}", origin])
    subprocess.check_call(["chroot", clean.path, "chown", "-R", "user", "/srv/hackhouse.git"])
    said = clean.run(
        "git clone -q file:///srv/hackhouse.git; "
        "hackhouse/dev run --listen 127.0.0.1:0 --name alice </dev/null"
    )
    assert "dev: installing gcc" in said
    assert "dev: installing nodejs npm" in said
    assert "hackhouse://127.0.0.1" in said
    do_the_main_job(house, server, clean.wrapper("hackhouse/dev run"))


def test_from_the_package(clean, house, server):
    shutil.copy(package()[".deb"], clean.path / "tmp/hackhouse.deb")
    clean.run(
        "sudo apt-get update -qq; "
        "sudo apt-get install -qq --no-install-recommends /tmp/hackhouse.deb"
    )
    assert "hackhouse-relay.service" in clean.run("dpkg -L hackhouse")
    do_the_main_job(house, server, clean.wrapper("hackhouse"))
    clean.run("sudo dpkg --verify hackhouse; sudo apt-get purge -qq hackhouse")
    assert not (clean.path / "usr/bin/hackhouse").exists()
