"""Lines are read as their command's row declares."""


def test_each_kind_of_operand_and_need_names_its_fault(house):
    alice = house.host()
    bob = house.join(alice, "bob")
    alice.summon()
    bob.wait_screen("$")
    for member, line, wanted in [
        (alice, "/grant", "usage: /grant NAME|all [open|own]"),
        (alice, "/grant bob wide", "usage: /grant NAME|all [open|own]"),
        (alice, "/grant bob  OPEN ", "open is for an agent"),
        (alice, "/grant nobody open", "nobody here is called nobody"),
        (alice, "/kick nobody else", "usage: /kick NAME"),
        (alice, "/msg bob", "usage: /msg NAME TEXT"),
        (alice, "/invite web fax", "usage: /invite [web|qr]"),
        (alice, "/quit save now", "usage: /quit [save|now]"),
        (alice, "/forward 80 0", "'0' is not a port"),
        (alice, "/project diff all", "usage: /project diff"),
        (bob, "/grant", "/grant is for the sandbox's owner, alice"),
        (bob, "/publish 80 81", "usage: /publish PORT"),
        (bob, "/publish 80", "/publish is for the sandbox's owner, alice"),
        (bob, "/project pull here", "/project pull needs drive; ask alice"),
        (bob, "/kick alice", "/kick is for alice, who opened the room"),
    ]:
        assert wanted in member.refused(line), line
    bob.ask("/who is here", "roster")
