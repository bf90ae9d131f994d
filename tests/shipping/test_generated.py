"""What the build makes from the tables of flags and commands, read by the real programs."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.processes import PROGRAM

ROOT = Path(__file__).parents[2]
MADE = Path(PROGRAM).parent / "deploy"


def need(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


@pytest.mark.parametrize(
    ("maker", "made"),
    [("reference.py", "docs/reference.md"), ("web_tables.py", "web/src/base/tables.json")],
)
def test_the_reference_and_the_pages_tables_are_current(tmp_path, maker, made):
    page = ROOT / made
    copy = shutil.copy(page, tmp_path)
    script = ROOT / "scripts" / maker
    subprocess.run([sys.executable, script, MADE / "tables.json", copy], check=True)
    assert Path(copy).read_text() == page.read_text(), "run ./dev format"


def test_the_man_page_has_every_flag_of_the_help_and_no_warning(house):
    done = subprocess.run(
        [need("groff"), "-man", "-ww", "-Tutf8", "-P-cbou", MADE / "hackhouse.1"],
        capture_output=True,
        text=True,
    )
    assert done.stderr == ""
    for command in json.loads((MADE / "tables.json").read_text())["subcommands"]:
        for flag in re.findall(r"--[a-z-]+", house.run(command["name"], "--help").stdout):
            assert flag in done.stdout
    assert "/grant NAME|all [open|own]" in done.stdout
    assert house.run("--version").stdout.strip() in done.stdout


SHELLS = {
    "bash": (["--norc"], f"source {MADE}/hackhouse"),
    "zsh": (["-f"], f"fpath=({MADE} $fpath); autoload compinit; compinit -u -D"),
    "fish": (["--no-config"], f"source {MADE}/hackhouse.fish"),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_a_real_shell_completes_subcommands_flags_engines_and_files(house, tmux, shell):
    flags, load = SHELLS[shell]
    (house.work / "keyfile").touch()
    window = tmux.open(need(shell), *flags, size=(200, 24), env={"PATH": f"{MADE.parent}:/usr/bin"})
    window.say(f"{load}; expr 6 '*' 7000")
    window.wait("42000")
    line = "hackhouse "
    window.send(line)
    for typed, whole in [
        ("ho", "host"),
        ("--sb", "--sbx"),
        ("bw", "bwrap"),
        ("--iden", "--identity"),
        ("key", "keyfile"),
    ]:
        line += f"{whole} "
        window.send(f"{typed}\t")
        window.wait(line.rstrip())


def test_every_link_in_the_manual_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else []
            slugs = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert not anchor or anchor in slugs, f"{page.name} links to {path}#{anchor}"


def test_every_source_file_that_the_manual_names_exists():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        pattern = r"`((?:src|tests|scripts|deploy|bench|web)/[\w./-]*)`"
        for path in re.findall(pattern, page.read_text()):
            assert (ROOT / path).exists(), f"{page.name} names {path}"
