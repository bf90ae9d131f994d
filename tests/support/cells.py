"""A screen as `tmux capture-pane -e` prints it, read back into cells."""

import re
import unicodedata
from typing import NamedTuple

ATTRIBUTES = {1: "bold", 2: "dim", 3: "italic", 4: "underline", 5: "blink", 7: "reverse"}

# The terminal's default, one of its 256, or "#rrggbb".
Color = int | str | None


class Style(NamedTuple):
    fg: Color = None
    bg: Color = None
    attributes: frozenset[str] = frozenset()


class Cell(NamedTuple):
    text: str  # empty in the right half of a wide character
    style: Style


def _restyle(style: Style, parameters: str) -> Style:
    numbers = (int(part.partition(":")[0] or 0) for part in parameters.split(";"))
    for number in numbers:
        color: Color = None
        if number == 0:
            style = Style()
        elif number in ATTRIBUTES:
            style = style._replace(attributes=style.attributes | {ATTRIBUTES[number]})
        elif number % 10 == 8 and next(numbers) == 5:
            color = next(numbers)
        elif number % 10 == 8:
            color = "#" + "".join(f"{next(numbers):02x}" for _ in range(3))
        elif number % 10 != 9:
            color = number % 10 + 8 * (number >= 90)
        if number // 10 in (3, 9):
            style = style._replace(fg=color)
        elif number // 10 in (4, 10):
            style = style._replace(bg=color)
    return style


def read_cells(capture: str) -> list[list[Cell]]:
    rows: list[list[Cell]] = [[]]
    style = Style()
    for match in re.finditer(r"\033\[([\d;:]*)m|(.)", capture.removesuffix("\n"), re.DOTALL):
        parameters, letter = match.groups()
        row = rows[-1]
        follows_joiner = capture.endswith("\u200d", 0, match.start())
        if letter is None:
            style = _restyle(style, parameters)
        elif letter == "\n":
            rows.append([])
        elif row and (unicodedata.category(letter) in ("Mn", "Cf") or follows_joiner):
            base = -1 if row[-1].text else -2
            row[base] = row[base]._replace(text=row[base].text + letter)
        else:
            row.append(Cell(letter, style))
            if unicodedata.east_asian_width(letter) in "WF":
                row.append(Cell("", style))
    return rows
