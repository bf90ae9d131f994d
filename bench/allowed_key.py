"""From starting `join` with an allowed Ed25519 key to the shared screen, full screen, beside an ssh
login with the same key that runs nothing."""

import statistics

from bench.kit import new_house, private_sshd, report
from bench.start import TURNS, milliseconds_to_draw, milliseconds_to_run


def run() -> None:
    with new_house() as house, private_sshd(house.home) as options:
        key = house.home / "user_key"
        host = house.host("--sbx", "local", "--allow", f"{key}.pub")
        host.say(r"/type printf '\\u4e00'\n")
        host.wait_screen("一")
        joining = ("join", host.invite, "--ssh-key", str(key), "--name")
        turns = [
            (
                milliseconds_to_draw(house, "一", *joining, f"guest{turn}"),
                milliseconds_to_run("ssh", *options, "127.0.0.1", "true"),
            )
            for turn in range(TURNS)
        ]
    own, login = map(statistics.median, zip(*turns, strict=True))
    report("an allowed key's join to the screen", "ms", own, "an ssh login", login, "at most 0.5")
