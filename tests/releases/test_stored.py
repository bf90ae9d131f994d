"""What users stored with a release opens whole."""

import json
import re
import shutil

import pytest

from agent.kit import answer
from releases.kit import quoted, table
from support.processes import has, held_port
from tui.kit import Screens, style_of

# The file's settings that have no default to write down.
CHOSEN = {
    "name": '"zoë"',
    "identity": '"~/me"',
    "podman_image": '"localhost/an:image"',
    "docker_image": '"localhost/an:image"',
    "multipass_image": '"24.04"',
    "provision": '"none"',
    "shell_share": "60",
    "downloads": '"~/inbox"',
}
ENCODINGS = pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])


def store(house, name, text, encoding="utf-8"):
    path = house.home / ".config/hackhouse" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    mark = "\ufeff" if encoding == "utf-16-be" else ""
    path.write_text(mark + text, encoding, newline="\n" if encoding == "utf-8" else "\r\n")


def example(release, page, number):
    return re.findall(r"```toml\n(.*?)```", (release / "docs" / page).read_text(), re.S)[number]


@ENCODINGS
def test_a_configuration_with_every_setting_and_its_identity(house, released, release, encoding):
    relay = house.relay()
    chosen, sections = CHOSEN | {"relay": json.dumps(relay.url)}, {}
    for setting, default, _ in table(release, "Settings"):
        section, _, key = quoted(setting)[0].rpartition(" ")
        value = chosen.get(key) or quoted(default)[0]
        sections[section] = sections.get(section, f"{section}\n") + f"{key} = {value} # 🏠\n"
    store(house, "config.toml", "".join(sections.values()), encoding)

    # Should the relay's setting be lost, the built-in one would listen on every interface.
    old, new = (each.member("host", "--relay", relay.url) for each in (released, house))
    assert (new.name, new.id) == ("zoë", old.id)
    assert new.seen("error") == [] and new.stderr == old.stderr


def test_themes(house, released, release, tmux):
    built_in, keys = [], []
    for names, _ in table(release, "Themes", "configuration.md"):
        (keys if keys or "background" in names else built_in).extend(quoted(names))
    colours = "".join(f'{key} = "#1020{0x30 + n:x}"\n' for n, key in enumerate(keys))
    store(house, "themes/whole.toml", colours)
    store(house, "themes/documented.toml", example(release, "configuration.md", 1), "utf-16")
    store(house, "config.toml", example(release, "configuration.md", 0))
    for theme in [*built_in, "whole", "documented"]:
        house.host("--theme", theme).end_input()

    screens = Screens(house, tmux)
    for theme in ("whole", "documented"):
        styles = []
        for each in (released, house):
            launch = {"program": each.program, "env": {"COLORTERM": "truecolor"}}
            window = screens.host("--theme", theme, **launch)
            styles.append([style_of(window, text) for text in ("hackhouse://", "›")])
        assert styles[0] == styles[1] and all(style[1] for style in styles[0])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_profile_in_models_toml(house, released, server, encoding):
    server.models.append("stored")
    profile = f"""[mine]
provider = "ollama"
host = "{server.url()}"
model = "stored"
code_model = "stored"
system = "Réponds 🏠."
harness = "simple"
context_window = 5
embed_model = "stored"
num_ctx = 4000
num_predict = 300
"""
    store(house, "models.toml", profile, encoding)
    for each in (released, house):
        alice = each.host()
        # The address is given again so that a lost setting cannot lead to a real server.
        flags = ("--name", "oracle", "--profile", "mine", "--base-url", server.url())
        each.member("agent", alice.invite, *flags)
        alice.wait_roster(lambda roster: "oracle" in roster)
        server.script("Oui.")
        assert answer(alice, "/ai hello?") == "Oui."
        request = server.chats[-1]
        assert request.model == "stored" and "Réponds 🏠." in request.system
        assert {"num_ctx": 4000, "num_predict": 300}.items() <= request.body["options"].items()


def test_the_relays_state_and_an_invite_outlive_an_upgrade(house, released):
    with held_port() as port:
        old = released.relay(listen=f"127.0.0.1:{port}")
        alice = released.host("--relay", old.url)
        alice.chat("before the upgrade")
        invite, mark = alice.invite, alice.mark()
        old.stop()
        assert house.relay(listen=f"127.0.0.1:{port}").url == old.url
        alice.wait("connection", after=mark, state="up")
        house.join(invite, "bob").wait("chat", text="before the upgrade")


def test_a_recording_is_kept_and_a_new_one_has_its_form(house, released):
    def record(house, name):
        alice = house.host()
        alice.summon()
        alice.ask(f"/record {name}", "notice", text=has("is recording"))
        alice.say(r"/type echo $((6 * 7))\n")
        alice.wait_screen(lambda rows: "42" in rows)
        alice.ask("/record stop", "notice", text=has("the recording is in"))
        header, *events = map(json.loads, (house.work / name).read_text().splitlines())
        assert "42" in "".join(text for _, kind, text in events if kind == "o")
        return alice, header

    _, old = record(released, "old.cast")
    stored = (house.work / "old.cast").read_bytes()
    alice, new = record(house, "new.cast")
    assert new["version"] == old["version"] and new.keys() >= old.keys()
    assert alice.refused("/record old.cast") and (house.work / "old.cast").read_bytes() == stored


@pytest.mark.xdist_group("engines")
def test_a_podman_snapshot(house, released, engine_for):
    site = engine_for("podman")
    program = shutil.copy(released.program, site.bin / "released")
    old = house.host(program=program, **site.launch)
    old.summon(site.summon)
    old.say(r"/type echo $((6 * 7)) > note; chmod 741 note; ln -s note link; echo made$?\n")
    old.wait_screen("made0")
    old.ask("/sbx save kept", "notice", text=has("saved the sandbox's files"))
    old.ask("/sbx stop", "sandbox", state="stopped")
    old.end_input()

    new = site.host(house)
    new.ask("/sbx snaps", "notice", text=has("kept (podman)"))
    new.summon("/sbx load kept")
    new.say(r"/type echo $(cat link) $(stat -c %a note) $(test -O note && echo mine)\n")
    new.wait_screen(lambda rows: "42 741 mine" in rows)
