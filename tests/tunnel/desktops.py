"""A real XFCE in a Podman sandbox, and ways to look at it through a noVNC page."""

import contextlib

from support.processes import wait_until

START_SECONDS = 120
# Of the canvas: the share of each of its colours, commonest first.
PALETTE = """canvas => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const counts = new Map();
    for (let at = 0; at < data.length; at += 4) {
        const colour = data.slice(at, at + 3).join();
        counts.set(colour, (counts.get(colour) ?? 0) + 4 / data.length);
    }
    return [...counts].sort((a, b) => b[1] - a[1]);
}"""


@contextlib.contextmanager
def desktop_owner(house, site):
    """A member whose sandbox has a desktop."""
    alice = site.host(house)
    try:
        alice.say(f"{site.summon} gui {site.desktop_image()}")
        alice.wait("sandbox", state="ready", patience=START_SECONDS)
        alice.wait_screen(any)
        yield alice
    finally:
        alice.stop()


def share_of(canvas, wanted):
    """How much of the desktop has a colour that satisfies `wanted(red, green, blue)`."""
    palette = canvas.evaluate(PALETTE)
    return sum(share for colour, share in palette if wanted(*map(int, colour.split(","))))


def wait_for_xfce(canvas):
    """A bare X server is black; XFCE has panels, icons and a backdrop."""
    wait_until(lambda: canvas.evaluate("c => c.width") == 1280, "the desktop's size")
    wait_until(lambda: len(canvas.evaluate(PALETTE)) > 500, "XFCE", START_SECONDS)


def check_that_keys_arrive(owner, page, canvas):
    """Types into a terminal on the desktop, and reads the text back from the shared shell."""
    text = "Typed: a|b ~ 42!"
    owner.say(r"/type clear; DISPLAY=:1 xfce4-terminal --maximize -x sh -c ")
    owner.say(r"""/type 'printf "\\033[48;2;255;0;255m\\033[2J"; head -n 1 >/tmp/typed' &\n""")
    wait_until(lambda: share_of(canvas, lambda r, g, b: r > 240 and g < 15 and b > 240) > 0.5)
    canvas.click()
    page.keyboard.type(f"{text}\n")
    owner.say(r"/type until grep . /tmp/typed; do sleep 0.1; done; rm /tmp/typed\n")
    owner.wait_screen(lambda rows: text in rows)
