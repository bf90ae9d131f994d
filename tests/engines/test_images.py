"""Containers of images that are unlike the usual ones, and the capabilities that they get."""

import io
import secrets
import tarfile

import pytest

from engines import downloads
from engines.fixtures import on_engines
from engines.test_refusals import failure
from engines.test_sbx import CONTAINERS, ENDINGS, run
from support.processes import has

pytestmark = pytest.mark.xdist_group("engines")

NET_BIND_SERVICE, NET_ADMIN, NET_RAW, SYS_PTRACE, SYS_ADMIN = (1 << n for n in (10, 12, 13, 19, 21))
ELF_MACHINE = slice(18, 20)
NO_KNOWN_CPU = b"\xee\x7f"  # so that no emulator on this machine takes it


def bare_image(site, programs, cpu=None):
    """An image of these programs, the C library, and nothing else."""
    packed = io.BytesIO()
    with tarfile.open(downloads.small_tar()) as debian, tarfile.open(None, "w", packed) as bare:
        for member in debian:
            name = member.name.rpartition("/")[2]
            is_program = "bin/" in member.name and name in programs
            is_library = name == "libc.so.6" or name.startswith("ld-linux")
            if not (is_program or is_library or member.name in ("./bin", "./lib", "./lib64")):
                continue
            if not member.isfile():
                bare.addfile(member)
                continue
            content = bytearray(debian.extractfile(member).read())
            if cpu:
                content[ELF_MACHINE] = cpu
            bare.addfile(member, io.BytesIO(content))
    image = f"localhost/bare:{secrets.token_hex(4)}"
    done = site.run(site.tool, "import", "-", image, input=packed.getvalue(), text=False)
    assert done.returncode == 0, done.stderr
    return image


def provision_with(site, script):
    site.config.with_name("setup.sh").write_text(f"#!/bin/sh -e\n{script}\n")
    site.configure(provision="setup.sh")


def give_sudo(owner):
    owner.ask(f"/sudo {owner.name}", "notice", text=has("has sudo"))


def capabilities(owner, kind="CapBnd", cat="cat"):
    return int(run(owner, f"{cat} /proc/self/status | grep {kind} | cut -f2"), 16)


@on_engines(CONTAINERS, slow=("docker",))
def test_an_image_needs_three_programs_for_this_cpu_and_no_more(engine_for, house, engine):
    site = engine_for(engine)
    alice = site.host(house)
    enough = {"sh", "dash", "head", "chmod"}
    for lacking in ("sh", "head", "chmod"):
        text = failure(alice, f"{site.summon} {bare_image(site, enough - {lacking})}")
        cause, _, advice = text.rpartition("; ")
        assert lacking in cause and advice == "an image needs /bin/sh, head and chmod"
    text = failure(alice, f"{site.summon} {bare_image(site, enough, NO_KNOWN_CPU)}")
    assert "another kind of CPU" in text
    assert site.containers() == []

    alice.summon(f"{site.summon} {bare_image(site, enough)}")
    assert run(alice, "echo $USER >name; head name") == "house"


@pytest.mark.parametrize(
    "damage",
    ["rm /etc/shadow", ": >/etc/shadow", "truncate -s -1 /etc/passwd /etc/group /etc/shadow"],
    ids=["no shadow", "empty shadow", "no last newline"],
)
def test_sudo_works_whatever_the_account_files_lack(engine_for, house, damage):
    site = engine_for("podman")
    provision_with(site, damage)
    alice = site.host(house)
    alice.summon(site.summon)
    give_sudo(alice)
    assert run(alice, "sudo -n sudo -n id -un") == "root"
    assert run(alice, "getent passwd | grep -c -e ^house: -e ^alice-") == "2"


@on_engines(CONTAINERS, slow=("docker",))
def test_programs_with_file_capabilities_run_and_a_setting_changes_them(engine_for, house, engine):
    site = engine_for(engine)
    provision_with(
        site,
        "cp /bin/cat /bin/scanner\n"
        "setcap cap_net_raw,cap_net_admin,cap_net_bind_service+eip /bin/scanner\n"
        "setcap cap_net_raw+ep /bin/ping",
    )
    alice = site.host(house)
    alice.summon(site.summon)
    assert capabilities(alice, "CapEff", "scanner") == NET_RAW | NET_ADMIN | NET_BIND_SERVICE
    assert run(alice, "ping -c1 127.0.0.1 | grep -c '1 received'") == "1"
    assert capabilities(alice, "CapEff") == 0
    usual = capabilities(alice)
    assert not usual & (SYS_PTRACE | SYS_ADMIN)

    site.configure(capabilities="cap_sys_ptrace, -NET_ADMIN")
    bob = site.host(house, name="bob")
    bob.summon(site.summon)
    assert capabilities(bob) == usual & ~NET_ADMIN | SYS_PTRACE


def test_real_root_on_the_owners_network_gets_no_rights_over_it(engine_for, house):
    site = engine_for("docker")
    wrapper = '[ "$1" = run ] && shift && set -- run --network=host "$@"'
    site.add_program("docker", f'#!/bin/sh\n{wrapper}\nexec /usr/bin/docker "$@"\n')
    alice = site.host(house)
    alice.summon(site.summon)
    assert len(alice.seen("notice", text=has("the owner's network"))) == 1
    assert not capabilities(alice) & NET_ADMIN
    ENDINGS["stop"](alice)
    assert site.containers() == []


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("SYS_PTRACE NET_ADMN", '"NET_ADMN" is not a capability'),
        ("ALL", '"ALL" is not a capability'),
        ("--privileged", '"--privileged" is not a capability'),
        ("-", '"-" is not a capability'),
        ("BPF -bpf", "bpf is both added and dropped"),
        ("-SETUID", "SETUID cannot be dropped"),
    ],
)
def test_a_wrong_capability_is_named_with_its_line(engine_for, house, setting, complaint):
    site = engine_for("local")
    site.configure(capabilities=setting)
    wanted = f"config.toml:6: capabilities: {complaint}"
    assert wanted in site.host(house).refused("/sbx podman")
    doctor = site.run(site.program, "doctor")
    assert doctor.returncode == 1 and wanted in doctor.stderr


def test_names_labels_and_scripts_at_their_limits(engine_for, house):
    site = engine_for("podman")
    image = "localhost/".ljust(253, "a") + ":1"
    assert site.run("podman", "tag", site.image, image).returncode == 0
    script = site.config.with_name("setup.sh")
    site.configure(provision=script.name, processes=32, memory_mb=128)
    alice = site.host(house)

    def write_script(size):
        ending = "\necho whole >/made\n"
        script.write_text("#!/bin/sh\n".ljust(size - len(ending), "#") + ending)

    write_script((1 << 20) + 1)
    assert "larger than 1048576 bytes" in alice.refused(f"/sbx podman {image}")
    write_script(1 << 20)
    assert "up to 255" in alice.refused(f"/sbx podman {image}1")
    alice.summon(f"/sbx podman {image}")
    assert run(alice, "cat /made") == "whole"

    label = "a" * 64
    assert "up to 64" in alice.refused(f"/sbx save {label}a")
    alice.ask(f"/sbx save {label}", "notice", text=has("saved the sandbox's files"))
    ENDINGS["stop"](alice)
    alice.summon(f"/sbx load {label}")
    assert run(alice, "grep -c hackhouse /etc/gitconfig") == "2"
