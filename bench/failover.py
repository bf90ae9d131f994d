"""Rooms on three relays behind HAProxy. One relay is killed, and the time is taken until the driver
of each of its rooms has run a command in the same shell."""

import contextlib
import time
from pathlib import Path

from bench.kit import find_program, new_house, report
from relay import kit
from relay.fronts import haproxy
from support.processes import House, Member, wait_until

ROOMS = 12
REACH_SECONDS = 5


def open_room(house: House, url: str, ca: Path) -> Member:
    owner = house.host("--relay", url, "--ca", ca)
    driver: Member = house.join(owner, "driver", "--ca", ca)
    owner.summon()
    owner.grant(driver)
    driver.wait_screen(any)
    driver.say(r"/type KEPT=42; echo set$?\n")
    driver.wait_screen("set0")
    return driver


def run() -> None:
    if not find_program("haproxy"):
        print("failover: skipped, as haproxy is not installed")
        return
    with new_house() as house, contextlib.ExitStack() as stack:
        relays = [kit.Relay(house.work / f"{n}.log", "--no-tls") for n in range(3)]
        for relay in relays:
            stack.callback(relay.kill)
        cert, key = kit.make_certificate(house.work, "localhost")
        front = stack.enter_context(haproxy(house.work, relays, cert, key))
        homes: list[list[Member]] = [[] for _ in relays]
        for _ in range(ROOMS):
            driver = open_room(house, f"https://localhost:{front.place.port}", cert)
            for relay, drivers in zip(relays, homes, strict=True):
                if relay.metric("rooms") > len(drivers):
                    drivers.append(driver)
        victims = max(homes, key=len)
        start = time.monotonic()
        relays[homes.index(victims)].kill()

        def all_drive() -> bool:
            # Keys that are typed while the owner is away are refused, so they are typed again.
            for driver in list(waiting):
                if "49" in driver.screen().get("rows", []):
                    waiting.remove(driver)
                else:
                    driver.say(r"/type echo $((KEPT + 7))\n")
            return not waiting

        waiting = list(victims)
        wait_until(all_drive, "the rooms to form again")
        measure = f"{len(victims)} rooms of a killed relay, until the last is driven again"
        report(measure, "s", time.monotonic() - start, "allowed", REACH_SECONDS, "at most 1")
