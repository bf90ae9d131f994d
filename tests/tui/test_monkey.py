"""Seeded random keys, clicks, pastes and sizes, with the sanitizers watching."""

import random

from tui.kit import KeyLog, wait_row

FUNCTION_KEYS = ["\033OP", "\033OQ", "\033OR", "\033OS", "\033[15~", "\033[17~", "\033[18~"]
EDITING_KEYS = [*"\t\r\x01\x05\x0b\x0c\x14\x15\x17\x19\x1d\x1f\x7f", "\033\r", "\033[Z"]
MOVING_KEYS = [f"\033[{key}" for key in "A B C D 5~ 6~ 5;3~ 6;3~".split()]
TEXTS = ["a", "bob ", "日本", "e\u0301", "👩\u200d💻", "`", "\033[200~```\rcode\t\r```\r\033[201~"]
COMMANDS = ["help", "help sbx", "invite", "who", "screen", "clear", "layout 15", "search a"]


def any_input(rng, cols, rows):
    if rng.random() < 0.25:
        button, end = rng.choice([(0, "M"), (0, "m"), (32, "M"), (64, "M"), (65, "M")])
        return f"\033[<{button};{rng.randint(1, cols + 2)};{rng.randint(1, rows + 2)}{end}"
    if rng.random() < 0.05:
        return f"\r/{rng.choice(COMMANDS)}\r"
    return rng.choice(rng.choice([FUNCTION_KEYS, EDITING_KEYS, MOVING_KEYS, TEXTS]))


def test_no_input_breaks_the_screen(screens, house):
    rng = random.Random(1)
    alice = screens.owner()
    alice.say("seq 200")
    wait_row(alice, "200")
    # From here on the shell runs nothing that is typed.
    KeyLog(house, alice)
    bob = house.join(alice.way_in, "bob")
    for step in range(25):
        cols, rows = rng.choice([(1, 1), (9, 4), (30, 9), (80, 24), (130, 30)])
        alice.resize(cols, rows)
        for _ in range(3):
            alice.send("".join(any_input(rng, cols, rows) for _ in range(12)))
        bob.chat(f"round {step}, alice")

    alice.resize(80, 24)
    alice.wait("● connected")
    assert alice.is_running()
