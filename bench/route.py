"""A key's echo through `--via ssh://`, beside ssh into tmux with the same sshd as a jump host.

The guest is 40 ms from the host and back, and the sshd is halfway. It needs root.
"""

import os
import statistics

from bench import echo, shared_shells
from bench.far_link import GUEST, HOST, SERVER, far_apart, inside
from bench.kit import new_house, percentile, report
from routes.kit import Far

ROUND_TRIP = 0.04
TURNS, KEYS_A_TURN = 20, 10
# Keys in a burst follow the last echo at once, while its packets are still unacknowledged.
GAPS = {"typing": 0.15, "in a burst": 0.0}


def run() -> None:
    if os.geteuid() != 0:
        print("skipped: network namespaces need root")
        return
    with far_apart(ROUND_TRIP), new_house() as house, Far(house) as far:
        jump = far.sshd("GatewayPorts clientspecified", address=SERVER, enter=inside(SERVER))
        at_host = far.sshd(f"SetEnv HOME={house.home}", address=HOST, enter=inside(HOST))
        through = f"-oProxyCommand=ssh -W %h:%p -p {jump.port} {SERVER}"
        login = [*inside(GUEST), "ssh", through, "-tt", at_host.url]
        path = shared_shells.Path("127.0.0.1", inside(HOST), inside(GUEST))
        with (
            shared_shells.ours(house, path, "--via", jump.url) as ours,
            shared_shells.tmux_by(house, login) as peer,
        ):
            typists = [echo.Typist(house, way.guest) for way in (ours, peer)]
            for pace, gap in GAPS.items():
                own, by_ssh = take_turns(typists, gap)
                name = "ssh into tmux"
                medians = statistics.median(own), statistics.median(by_ssh)
                report(f"{pace}, median", "ms", medians[0], name, medians[1], "at most 1.1")
                slowest = percentile(own, 0.99), percentile(by_ssh, 0.99)
                report(f"{pace}, p99", "ms", slowest[0], name, slowest[1], "none")


def take_turns(typists: list[echo.Typist], gap: float) -> list[list[float]]:
    times: list[list[float]] = [[] for _ in typists]
    for _ in range(TURNS):
        for typist, own in zip(typists, times, strict=True):
            for _ in range(KEYS_A_TURN):
                typist.guest.rest(gap)
                own.append(typist.milliseconds_to_echo())
    return times
