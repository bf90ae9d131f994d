"""The portable downloads, for an ordinary user of a system that has none of our libraries."""

import json
import os
import re
import subprocess
import tarfile
from pathlib import Path

import pytest

from agent.kit import answer
from engines.downloads import debian_tar
from routes.kit import Far
from shipping.kit import ROOT, CleanRoot, do_the_main_job, package
from support.processes import has

FOLDER = "home/user/my tools/hackhouse"
# It is a link, as one in ~/.local/bin would be.
PROGRAM = "./hackhouse"
SYSTEM_LIBRARIES = re.compile(r"(ld-linux|lib(c|m|dl|pthread|resolv|nss_\w+))[-.]")
# Since Linux 6.7 a user namespace has its own table of emulators, so the machine's is left alone.
EMULATE = """#!/bin/sh
exec unshare --map-root-user --mount sh -ec 'mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
cat /usr/lib/binfmt.d/qemu-aarch64.conf >/proc/sys/fs/binfmt_misc/register
exec env QEMU_LD_PREFIX={libc} "$@"' emulate {program} "$@"
"""

pytestmark = [
    pytest.mark.real,
    pytest.mark.timeout(1800),
    pytest.mark.skipif(os.geteuid() != 0, reason="entering another root needs root"),
]


def unpack(tar, folder, *flags):
    folder.mkdir(parents=True)
    subprocess.check_call(["tar", "-xf", tar, "-C", folder, *flags])


@pytest.fixture(params=["bookworm", "testing"])
def bare(request, tmp_path):
    root = CleanRoot(tmp_path, debian_tar(["libnss-myhostname"], request.param))
    assert not [*root.path.glob("usr/lib/*/libcurl*"), *root.path.glob("etc/ssl/certs/*")]
    unpack(package()["x86_64.tar.gz"], (root.path / FOLDER).parent)
    (root.path / "home/user/hackhouse").symlink_to(f"/{FOLDER}/bin/hackhouse")
    root.program = root.wrapper(PROGRAM)
    yield root
    root.close()


def test_it_does_the_main_job_on_its_own_libraries(bare, house, server):
    alice, bob = do_the_main_job(house, server, bare.program)

    mapped = re.findall(r" (/.*\.so\b.*)", Path(f"/proc/{alice.pid}/maps").read_text())
    assert any(f"{FOLDER}/lib/hackhouse/libcurl" in name for name in mapped)
    assert {
        n for n in mapped if FOLDER not in n and not SYSTEM_LIBRARIES.match(Path(n).name)
    } == set()

    # apt needs some of the libraries that the download carries.
    trace = "LD_TRACE_LOADED_OBJECTS=1 apt-get"
    bob.say(rf"/type clear; echo $({trace} | grep -c zstd):$({trace} | grep -c hackhouse)\n")
    alice.wait_screen("1:0")

    bare.run("mkdir -p Entwürfe/deep; echo hello >Entwürfe/deep/é.txt")
    alice.say("/send bob Entwürfe")
    bob.wait("offer")
    saved = bob.ask("/accept", "file", state="received")["path"]
    assert bare.run(f"cat '{saved}/deep/é.txt'") == "hello\n"


def test_it_starts_itself_again_and_stays_in_the_background(bare, house, server):
    inside = house.using(bare.wrapper(f"env OLLAMA_HOST={server.url()} {PROGRAM}"))
    invite = inside.detached("--room", "den")["invite"]
    try:
        assert inside.rooms()["den"]["running"]
        alice = inside.attach("den")
        alice.say("/ai start")
        alice.wait_roster(lambda roster: "oracle" in roster)
        server.script("from the download")
        assert answer(house.join(invite, "bob"), "/ai hello") == "from the download"
    finally:
        assert inside.run("stop", "den").returncode == 0


def test_it_uses_the_systems_resolver_and_character_sets(bare, house):
    invite = house.host().invite.replace("127.0.0.1", "localhost.localdomain")
    inside = house.using(bare.program)
    (bare.path / "etc/hosts").write_text("")
    (bare.path / "etc/nsswitch.conf").write_text("hosts: files\n")
    assert "localhost.localdomain" in inside.run("join", invite, "--json").stderr

    (bare.path / "etc/nsswitch.conf").write_text("hosts: myhostname\n")
    (bare.path / "home/user/settings.toml").write_text('name = "zoë"\n', "utf-16")
    assert inside.member("join", invite, "--config", "settings.toml").name == "zoë"


@pytest.mark.parametrize(
    "trusted", [f"{FOLDER}/lib/hackhouse/authorities.pem", "etc/pki/tls/certs/ca-bundle.crt"]
)
def test_it_finds_certificate_authorities(bare, house, server, trusted):
    inside = house.using(bare.program)
    with Far(house) as far:
        relay = house.relay("--cert", far.cert, "--key", far.cert)
        alice = house.host("--relay", f"https://127.0.0.1:{relay.port}")
        assert "not trusted" in inside.run("join", alice.invite, "--json").stderr

        (bare.path / trusted).parent.mkdir(parents=True, exist_ok=True)
        bare.append(trusted, far.cert.read_text())
        front = far.tls_front(server.url().rpartition(":")[2])
        flags = [flag.replace(server.url(), front) for flag in server.flags()]
        inside.member("agent", alice.invite, "--name", "oracle", *flags)
        server.script("over TLS")
        alice.ask("/ai hello", "chat", text=has("over TLS"))

        # Once the system has a list, the carried one counts for nothing.
        (bare.path / "etc/ssl/certs").mkdir(parents=True, exist_ok=True)
        (bare.path / "etc/ssl/certs/ca-certificates.crt").touch()
        assert "not trusted" in inside.run("join", alice.invite, "--json").stderr


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_it_has_the_terms_of_all_that_it_carries(machine):
    with tarfile.open(package()[f"{machine}.tar.gz"]) as download:

        def read(name):
            return download.extractfile(f"hackhouse/{name}").read().decode()

        assert read("lib/hackhouse/authorities.pem").count("BEGIN CERTIFICATE") > 100
        licences = "share/doc/hackhouse/licences"
        credited = re.findall(r"^(\S+) +\S+=\S+$", read(f"{licences}/README"), re.M)
        carried = re.findall(r"lib/hackhouse/(\S+\.so\S+)", " ".join(download.getnames()))
        lines = (ROOT / f"build/portable/{machine}/owners").read_text().splitlines()
        owners = {
            row[1] for row in map(str.split, lines) for name in carried if f"/{name}" in row[0]
        }
        assert set(credited) == owners | {
            "ca-certificates",
            "libarchive-dev",
            "libevent-dev",
            "libc6-dev",
        }
        assert all("copyright" in read(f"{licences}/{name}.txt").lower() for name in credited)
        assert "LESSER GENERAL PUBLIC" in read(f"{licences}/common-licenses/LGPL-3")
        assert "Mozilla Public License" in read(f"{licences}/browser-page.txt")


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_it_needs_no_newer_glibc_than_the_manual_says(machine, tmp_path):
    unpack(package()[f"{machine}.tar.gz"], tmp_path / "tools")
    files = [*tmp_path.glob("tools/*/bin/hackhouse"), *tmp_path.glob("tools/*/lib/*/*.so*")]
    wanted = subprocess.check_output(["readelf", "--version-info", *files], text=True)
    newest = max(map(int, re.findall(r"GLIBC_2\.(\d+)", wanted)))
    assert f"glibc 2.{newest} or later" in (ROOT / "docs/installing.md").read_text()


def test_arm64_does_the_main_job(house, server, tmp_path):
    only_libc = ("--variant=extract", "--architectures=arm64", "--skip=check/qemu")
    # qemu would prefer this root's terminals to the real ones.
    unpack(debian_tar(["libc6"], "bookworm", *only_libc), tmp_path / "libc", "--exclude=./dev")
    unpack(package()["aarch64.tar.gz"], tmp_path / "tools")
    program = tmp_path / "emulated"
    program.write_text(
        EMULATE.format(libc=tmp_path / "libc", program=tmp_path / "tools/hackhouse/bin/hackhouse")
    )
    program.chmod(0o755)
    alice, _ = do_the_main_job(house, server, program, f"root in {house.work}"[:40])
    assert house.join(alice, "carol").wait_screen("42000")["rows"] == alice.screen()["rows"]


def test_arm64_passes_the_terminals_tests_with_neon():
    package()
    build = ROOT / "build/portable/aarch64/build"
    suites = ["scan", "term", "painter", "canvas", "emulator_corpus", "paint_corpus"]
    subprocess.check_call(["meson", "test", "-C", build, "--print-errorlogs", *suites])
    results = map(json.loads, (build / "meson-logs/testlog.json").read_text().splitlines())
    assert [result["result"] for result in results] == ["OK"] * len(suites)
    assert b"\0neon\0" in (build / "scan_test").read_bytes()
