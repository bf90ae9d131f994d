from support.processes import has, wait_until


def names(member):
    return [shell["name"] for shell in member.seen("shells")[-1]["shells"]]


def wait_watching(member, name):
    wait_until(
        lambda: [event.get("watching") for event in member.seen("shells")][-1:] == [name],
        f"{member.name} to watch {name}",
    )


def run(member, command, answer):
    """Types the command, and waits for a row that is the answer."""
    member.say(rf"/type {command}\n")
    return member.wait_screen(lambda rows: answer in rows)


def listing(member):
    """The rows of /shell."""
    return member.ask("/shell", "notice", text=has("the shells:"))["text"].splitlines()[1:]


def wait_listed(member, row):
    rows = []

    def look():
        rows[:] = listing(member)
        return row in rows

    wait_until(look, lambda: f"{row!r} among {rows}")
