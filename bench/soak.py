"""Ten minutes of churn on one relay. Memory and descriptors must end as they were once warm.

An owner and a driver stay throughout, with chat and a busy shell. Meanwhile guests come, and leave
or are killed; the driver's link is cut; rooms open and close; strangers hang up halfway.
"""

import argparse
import contextlib
import itertools
import os
import statistics
import sys
import time

from nacl.signing import SigningKey

from bench.kit import mebibytes, new_house
from relay import kit
from support.processes import House, Member, wait_until
from support.proxy import Proxy

ON_REQUEST = True
ROUND_SECONDS = 0.5
# The relay's and the members' histories are full after the first few rounds.
LINES_A_ROUND = 20
GROWTH_MIB = 1.0
# A member keeps the chat for /export, up to a limit that no run reaches.
KEPT_MIB_A_ROUND = LINES_A_ROUND * 100 / (1 << 20)


def churn_rooms(place: kit.Place) -> None:
    door = SigningKey.generate()
    members = [kit.Member(place, door).enter() for _ in range(5)]
    for member in members:
        member.post(os.urandom(20_000))
    members[0].catch_up()
    members[1].link.sendall(kit.frame(bytes(50_000))[:-1])
    for member in [*members, kit.Member(place, door)]:
        member.close()
    place._replace(tls=False).connect().close()
    with place.connect() as stranger:
        stranger.sendall(b"GET /healthz HTTP/1.1\r\nHost")


def churn_guest(house: House, owner: Member, number: int) -> None:
    guest = house.join(owner, f"guest{number}")
    owner.grant(guest)
    guest.wait_screen(any)
    guest.chat(f"guest {number} was here")
    if number % 2:
        guest.kill()
    elif guest.end_input() != 0:
        raise RuntimeError(guest.stderr)
    house.processes.remove(guest)
    owner.wait_roster(lambda roster: len(roster) == 2)


def clear_grants(owner: Member, driver: Member) -> None:
    """A guest that was killed keeps its grant in case it returns, and grants have a limit."""
    owner.say("/panic")
    driver.wait_roster(lambda roster: not roster[driver.name]["driver"])
    owner.grant(driver)


def drive(driver: Member, link: Proxy, number: int) -> None:
    if number % 10 == 0:
        mark = driver.mark()
        link.cut()
        driver.wait("connection", mark, state="down")
        link.mend()
        driver.wait("connection", mark, state="up")
    for line in range(LINES_A_ROUND):
        driver.chat(f"line {line} of round {number}")
    driver.say(rf"/type seq 500; echo round $(({number}))\n")
    driver.wait_screen(lambda rows: f"round {number}" in rows)


def count_descriptors(pid: int) -> int:
    return len(os.listdir(f"/proc/{pid}/fd"))


def judge(name: str, samples: list[tuple[float, int]]) -> bool:
    """Compares the second quarter of the run with the last."""
    quarter = len(samples) // 4
    warm, last = samples[quarter : 2 * quarter], samples[-quarter:]
    before, after = (statistics.median(size for size, _ in part) for part in (warm, last))
    # A connection may still be closing when it is counted.
    fewest = [min(count for _, count in part) for part in (warm, last)]
    allowed = GROWTH_MIB + (0 if name == "relay" else len(samples) * KEPT_MIB_A_ROUND)
    is_within = after - before <= allowed and fewest[1] <= fewest[0]
    print(
        f"{name}: {before:.2f} to {after:.2f} MiB resident, {fewest[0]} to {fewest[1]} "
        f"descriptors: {'within bounds' if is_within else 'GROWING'}"
    )
    return is_within


def run() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    end = time.monotonic() + 60 * parser.parse_args().minutes
    if os.geteuid() != 0:
        sys.exit("soak: run it as root; members keep everyone else from counting their descriptors")
    with new_house() as house, contextlib.ExitStack() as stack:
        relay = house.relay()
        link = stack.enter_context(Proxy())
        owner = house.host("--relay", relay.url)
        driver = house.join(link.carry(owner.invite), "driver")
        owner.summon()
        owner.grant(driver)
        wait_until(lambda: "rows" in driver.screen())
        pids = {"relay": relay.pid, "owner": owner.pid, "driver": driver.pid}
        samples: dict[str, list[tuple[float, int]]] = {name: [] for name in pids}
        for number in itertools.count(1):
            started = time.monotonic()
            churn_rooms(kit.place_of(relay.url))
            churn_guest(house, owner, number)
            if number % 100 == 0:
                clear_grants(owner, driver)
            drive(driver, link, number)
            time.sleep(max(0, started + ROUND_SECONDS - time.monotonic()))
            for name, pid in pids.items():
                samples[name].append((mebibytes(pid, "VmRSS"), count_descriptors(pid)))
            if number >= 4 and time.monotonic() > end:
                break
    print(f"{number} rounds, each with a guest, a passing room and {LINES_A_ROUND} lines of chat")
    verdicts = [judge(name, series) for name, series in samples.items()]
    if not all(verdicts):
        sys.exit(1)
