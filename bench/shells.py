"""A class with a shell each: the owner's memory, and one member's echo while another floods."""

import os

from bench import shared_shells
from bench.echo import Typist, compare, take_turns
from bench.kit import mebibytes, new_house
from support.processes import PROGRAM, House, Member

MEMBERS = 30
MEMORY_REACH = 128
# More than the scrollback holds, in lines as long as a build's.
FILL = r"/type seq -f '%072g' 12000; echo filled-$((1))\n"


def enrol(house: House, owner: Member, name: str) -> Member:
    member: Member = house.join(owner, name)
    member.wait("shells", watching=name)
    member.say(FILL)
    member.wait_screen("filled-1")
    return member


def run() -> None:
    with new_house() as house:
        owner = house.host()
        owner.summon()
        owner.say("/grant all own")
        crowd = [enrol(house, owner, f"member{n}") for n in range(MEMBERS - 1)]
        # They stand for other machines, so they get only the time that nothing else wants.
        for member in crowd:
            os.sched_setscheduler(member.pid, os.SCHED_IDLE, os.sched_param(0))
        with shared_shells.terminal(house, PROGRAM, "join", owner.invite, "--name", "me") as guest:
            guest.expect(b"took you")
            guest.type(shared_shells.F2 + shared_shells.F4)
            guest.rest(0.5)
            shared_shells.settle(guest)
            typist = Typist(house, guest)
            (idle,) = take_turns(typist)
            crowd[0].say(r"/type seq -f '%072g' 1e12\n")
            (loaded,) = take_turns(typist)
        compare("echo while another shell floods", loaded, "idle", idle, "none", "at most 2")
        print(
            f"the owner of {MEMBERS} full shells: {mebibytes(owner.pid):.3g} MiB "
            f"(reach: under {MEMORY_REACH})"
        )
