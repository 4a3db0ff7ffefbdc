"""Reading numbers: a network scores each place along a line, and a search spells the line.

This module holds what a reading gives. The others are slow to import, since they need SciPy.
"""

from dataclasses import dataclass, field

from facerec.imaging.geometry import Box


@dataclass(frozen=True, slots=True)
class DigitReading:
    """One digit of a page, or a doubtful mark that may be one.

    Attributes
    ----------
    label, unsure
        The likeliest label, and whether it is too doubtful to be given in the text.
    box
        (left, top, right, bottom), in pixels of the picture as a viewer shows it.
    line
        The line that it stands in, counted from 0.
    confidence
        The probability of the label, as the model estimates it.
    """

    label: str
    unsure: bool
    box: Box
    line: int
    confidence: float


@dataclass(frozen=True, slots=True)
class NumberReading:
    """One number of a page, with its signs.

    Attributes
    ----------
    text, unsure
        What is written, such as "-3.5", and whether that holds a "?".
    line, box
        As in `DigitReading`.
    """

    text: str
    line: int
    box: Box
    unsure: bool


@dataclass(frozen=True, slots=True)
class PageReading:
    """What is written on a page. `str` gives its lines as one text.

    Attributes
    ----------
    lines
        From the top. A space parts two numbers, and "?" stands for a doubtful or unknown mark.
    digits, numbers
        A `DigitReading` for each digit and a `NumberReading` for each number, in reading order.
    turned
        The angle in degrees by which the picture had to be turned anticlockwise to be read.
    """

    lines: list[str] = field(default_factory=list)
    digits: list[DigitReading] = field(default_factory=list)
    numbers: list[NumberReading] = field(default_factory=list)
    turned: int = 0

    def __str__(self) -> str:
        return "\n".join(self.lines)
