"""What cannot work says why in one line, and leaves the room able to try again."""

import socket

import pytest

from engines.fixtures import Unavailable, need, on_engines
from support.processes import has

pytestmark = pytest.mark.xdist_group("engines")


def failure(owner, line):
    """The error of a start that got as far as the engine."""
    mark = owner.mark()
    text = owner.refused(line)
    owner.wait("sandbox", after=mark, state="stopped")
    assert "\n" not in text and len(text) < 512
    return text


def test_bad_words_never_reach_an_engine(engine_for, house):
    site = engine_for("local")
    for engine in ("podman", "docker", "multipass", "bwrap"):
        site.add_program(engine, f"#!/bin/sh\ntouch {site.home}/reached\n")
    alice = site.host(house)
    for line, reason in {
        "/sbx podman --privileged": "not an image name",
        "/sbx docker -v/:/host": "not an image name",
        "/sbx multipass --mount=/": "not an image name",
        "/sbx podman debian;id": "not an image name",
        "/sbx podman $(id)": "not an image name",
        "/sbx podman " + "a" * 256: "not an image name",
        "/sbx podman debian sh": "usage: /sbx ENGINE",
        "/sbx vbox": "choose from podman, docker, multipass, bwrap, local",
        "/sbx bwrap debian": "takes no image",
        "/sbx bwrap gui": "has no desktop",
        "/sbx local offline": "cannot cut the network off",
        "/sbx load --all": "not a label",
        "/sbx load ../x": "not a label",
        "/sbx load": "usage: /sbx load",
        "/sbx save": "needs a sandbox",
        "/sbx stop": "needs a sandbox",
        "/sbx yes": "nothing waits",
        "/sudo alice": "needs a sandbox",
        "/unsudo": "usage: /unsudo NAME",
    }.items():
        assert reason in alice.refused(line), line
    assert not alice.seen("sandbox")

    alice.summon()
    assert "local has no snapshots" in alice.refused("/sbx save")
    assert "no sudo to give" in alice.refused("/sudo alice")
    assert not (site.home / "reached").exists()


@on_engines(["podman", "docker", "multipass"], slow=("multipass",))
def test_a_missing_image_or_snapshot(engine_for, house, engine):
    site = engine_for(engine)
    alice = site.host(house)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        image = f"127.0.0.1:{deaf.getsockname()[1]}/nothing"
        text = failure(alice, f"/sbx {engine} {image}")
    assert image in text
    assert ("Unable to find" if engine == "multipass" else "connection refused") in text
    assert "no snapshot 'never'" in alice.refused("/sbx load never")
    if engine == "podman":
        assert "cannot get docker.io/team/tool:1" in failure(alice, "/sbx podman team/tool:1")


def test_a_stopped_daemon_and_a_denied_socket(engine_for, house):
    try:
        need("docker")
    except Unavailable as lack:
        pytest.skip(str(lack))
    site = engine_for("podman")
    path = site.home / "docker.sock"
    site.env["DOCKER_HOST"] = f"unix://{path}"
    alice = site.host(house)
    assert "systemctl start docker" in failure(alice, "/sbx docker")
    with socket.socket(socket.AF_UNIX) as denied:
        denied.bind(str(path))
        denied.listen()
        path.chmod(0)
        assert "join the docker group" in failure(alice, "/sbx docker")
        listing = alice.ask("/sbx", "notice", text=has("Engines here"))["text"]
    states = dict(line.split(maxsplit=1) for line in listing.splitlines()[1:])
    assert list(states) == ["podman", "docker", "multipass", "bwrap", "local"]
    assert "permission denied" in states["docker"] and states["local"].startswith("ready")


def test_a_full_disk_loses_the_snapshot_and_not_the_sandbox(engine_for, house):
    site = engine_for("podman")
    disk = site.yard.folder("disk")
    site.env["TMPDIR"] = str(disk)
    mounted = site.run("podman", "unshare", "mount", "-t", "tmpfs", "-o", "size=16k", "small", disk)
    assert mounted.returncode == 0, mounted.stderr
    try:
        alice = site.host(house)
        alice.summon(site.summon)
        alice.say("/type head -c 1M /dev/urandom >big; echo $((6*7))\\n")
        alice.wait_screen(lambda rows: "42" in rows)
        assert "not a label" in alice.refused("/sbx save --pause")
        assert "free some disk space" in alice.refused("/sbx save")
        alice.say("/type echo $((6*8))\\n")
        alice.wait_screen(lambda rows: "48" in rows)
    finally:
        site.run("podman", "unshare", "umount", "--lazy", disk)


def test_podman_starts_where_it_can_have_neither_a_network_nor_its_rlimits(engine_for, house):
    site = engine_for("podman")
    site.use_network("slirp4netns")
    site.add_program("slirp4netns", "#!/bin/sh\necho 'cannot open /dev/net/tun' >&2; exit 1\n")
    settings = site.home / "containers.conf"
    text = settings.read_text().replace("[]", '["nofile=2000000000:2000000000"]')
    settings.write_text(f'{text}network_cmd_path = "{site.bin}/slirp4netns"\n')
    alice = site.host(house)
    alice.summon(site.summon)
    assert alice.seen("notice", text=has("going on with no network"))
