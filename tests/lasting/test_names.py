"""What a room is called on this machine."""

import pytest

HOST = ("host", "--listen", "127.0.0.1:0", "--json")


@pytest.mark.parametrize("name", ["", "../up", "a b", ".hidden", "-x", "é", "x" * 33, "a\033[2J"])
def test_an_odd_name_is_refused(house, name):
    done = house.run(*HOST, f"--room={name}")
    assert done.returncode == 2
    assert "cannot name a room" in done.stderr
    assert "\033" not in done.stderr


def test_a_name_is_taken_only_while_its_process_lives(house):
    first = house.host("--room", "work")
    for command in HOST, ("join", first.invite, "--json"):
        done = house.run(*command, "--room", "work")
        assert done.returncode == 1
        assert "'work' is running already" in done.stderr
    first.kill()
    assert house.host("--room", "work").end_input() == 0
    assert not list(house.runtime.iterdir())


def test_a_folder_that_others_can_open_is_not_used(house):
    house.runtime.chmod(0o755)
    done = house.run(*HOST, "--room", "work")
    assert done.returncode == 1
    assert "not a folder that you alone can open" in done.stderr
