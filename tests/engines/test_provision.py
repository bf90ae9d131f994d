"""The built-in script, in a container with no network and stand-ins for all that would use one."""

import hashlib
import re

import pytest

from engines.downloads import ROOT

pytestmark = pytest.mark.xdist_group("engines")

SCRIPT = (ROOT / "src/sandbox/engine/provision.sh").read_text()
SET_UP = r"""
cat >/provision
rm /usr/bin/apt-get
stand_in() { printf '#!/bin/sh\n%s\n' "$2" >"/usr/bin/$1" && chmod 755 "/usr/bin/$1"; }
"""


def inside(site, commands, script=SCRIPT):
    command = ["podman", "run", "--rm", "--interactive", site.image, "sh", "-c", SET_UP + commands]
    done = site.run(*command, input=script)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_each_package_manager_is_used_and_a_failed_step_is_only_reported(engine_for):
    commands = """
        sh /provision
        for manager in apt-get dnf apk pacman; do
            stand_in $manager 'echo $0 $* >>/ran; case $* in *htop*) echo E: no htop; exit 1; esac'
            sh /provision gui
            rm /usr/bin/$manager
        done
        cat /ran
    """
    said = inside(engine_for("podman"), commands)
    assert said.startswith("this image has no package manager")
    assert (
        said.count("warning: ") == said.count("could not install everyday tools: E: no htop") == 4
    )
    for manager in ("apt-get", "dnf", "apk", "pacman"):
        for package in ("sudo", "tigervnc"):
            assert re.search(rf"^/usr/bin/{manager} .* {package}", said, re.MULTILINE)


def test_goose_is_installed_once_and_only_with_the_pinned_checksum(engine_for):
    site = engine_for("podman")
    (site.home / "goose").write_text("#!/bin/sh\necho honk\n")
    (site.home / "goose").chmod(0o755)
    release = site.run("tar", "-cz", "goose", text=False).stdout
    commands = rf"""
        stand_in apt-get true
        stand_in curl 'echo {release.hex().upper()} | basenc -d --base16 >goose.tar.gz'
        sh /provision goose && sh /provision goose && (goose || echo absent)
    """
    said = inside(site, commands)
    assert said.count("does not have the pinned checksum") == 2 and said.endswith("absent\n")

    pinned = re.sub(r"sum=\w{64}", f"sum={hashlib.sha256(release).hexdigest()}", SCRIPT)
    said = inside(site, commands, pinned)
    assert said.count("downloading Goose") == 1 and "warning" not in said
    assert said.endswith("honk\n")


@pytest.mark.parametrize(("libc", "build"), [("musl libc", "musl"), ("GNU libc", "gnu")])
def test_goose_is_fetched_for_the_images_c_library(engine_for, libc, build):
    commands = f"""
        stand_in apk true
        stand_in ldd 'echo {libc} >&2; exit 1'
        stand_in curl 'echo $* >/asked; exit 22'
        sh /provision goose; cat /asked
    """
    said = inside(engine_for("podman"), commands)
    assert "warning: could not install Goose" in said
    assert said.endswith(f"-unknown-linux-{build}.tar.gz\n")
