"""A room with a host, and agents whose model is the stand-in."""

import functools
import sys
from pathlib import Path

from support.processes import wait_until

ENDED = ("done", "failed", "stopped").__contains__


def plan(script, prose="Here is the plan."):
    return f"{prose}\n```sh\n{script}\n```"


def answer(member, line, agent="oracle", **fields):
    """Types a line, and gives the agent's next chat."""
    return member.ask(line, "chat", history=False, **{"from": agent}, **fields)["text"]


def finish(member, task, **fields):
    """Gives a task, and the event that ends it."""
    asked = member.ask(f"/ai !{task}", "chat", **{"from": member.name})
    # The end of someone else's task may have been on its way, but not after the request.
    after = next(n for n, event in enumerate(member.events) if event is asked)
    return member.wait("task", after=after, state=ENDED, **fields)


def install_program(room, name="goose"):
    """The stand-in for a coding agent, where a local sandbox finds it."""
    source = (Path(__file__).parents[1] / "standins/acp_program.py").read_text()
    program = room.house.home / ".local/bin" / name
    program.parent.mkdir(parents=True, exist_ok=True)
    program.write_text(f"#!{sys.executable} -IS\n{source}")
    program.chmod(0o755)
    return program


def pids_in(path, count):
    def read():
        pids = path.read_text().split() if path.exists() else []
        return len(pids) >= count and pids

    return wait_until(read, f"{count} process ids in {path}")


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def wait_dead(pids):
    wait_until(lambda: not any(map(is_alive, pids)), f"{pids} to die")


def wait_for_sleepers(owner, count):
    """Until the sandbox, whose process ids are its own, has that many of `sleep 601`."""
    loop = f"until [ $(pgrep -cfx 'sleep 601') = {count} ]; do sleep .1; done"
    owner.say(rf"/type {loop}; echo sleepers: $(({count}))\n")
    owner.wait_screen(lambda rows: f"sleepers: {count}" in rows)


class Room:
    def __init__(self, house, server):
        self.house, self.server, self.work = house, server, house.work

    @functools.cached_property
    def alice(self):
        return self.house.host()

    def join(self, name):
        return self.house.join(self.alice, name)

    def agent(self, *flags, name="oracle", provider="ollama", **launch):
        flags = (*self.server.flags(provider), "--name", name, *flags)
        agent = self.house.member("agent", self.alice.invite, *flags, **launch)
        self.alice.wait_roster(lambda roster: name in roster)
        return agent

    def granted(self, *flags, **options):
        """An agent with drive, in a local sandbox."""
        if not self.alice.seen("sandbox"):
            self.alice.summon()
        agent = self.agent(*flags, **options)
        self.alice.grant(agent)
        return agent

    def notices(self):
        return [event["text"] for event in self.alice.seen("notice")]
