"""The characters of one line: which they are, how sure that is, and which ink belongs to each."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import median

import numpy as np

from facerec.imaging.digits import CHARACTERS, LETTER, OTHER
from facerec.imaging.digits.layout import BODY
from facerec.imaging.digits.marks import Mark, joined
from facerec.imaging.digits.strips import Strip
from facerec.recognition.network import Network
from facerec.recognition.reading.spelling import IS_POINT, spelled

SURE = 0.64  # a less likely character is a question mark
FLOOR = 1e-3  # no digit is ever ruled out
SIGNS = tuple(".,-/+")
IS_SLASH = np.isin(list(CHARACTERS), ["/"])
IS_SIGN = np.isin(list(CHARACTERS), SIGNS)
IS_DIGIT = np.char.isdigit(list(CHARACTERS))
IS_OTHER = np.isin(list(CHARACTERS), [OTHER, LETTER])


@dataclass(eq=False)
class Character:
    mark: Mark
    chances: np.ndarray  # of each of CHARACTERS; what they lack of 1 is the chance of none
    is_whole: bool = True  # and not cut from a mark that it shares with others
    own_label: str | None = None  # from a model whose labels are not the digits

    @property
    def label(self) -> str:
        """The likeliest digit or sign."""
        return self.own_label or CHARACTERS[int((self.chances * ~IS_OTHER).argmax())]

    @property
    def is_point(self) -> bool:
        return self.label in (".", ",")

    @property
    def may_be_digit(self) -> bool:
        return bool(self.own_label or self.chances @ (IS_DIGIT | IS_OTHER) > 0.15)

    @property
    def is_digit(self) -> bool:
        """A doubtful mark counts as one."""
        return self.may_be_digit and self.text not in SIGNS

    @property
    def confidence(self) -> float:
        """A point that may be a comma leaves the number the same."""
        if self.own_label:
            return 1
        return float(self.chances @ IS_POINT if self.is_point else self.chances[~IS_OTHER].max())

    @property
    def unsure(self) -> bool:
        return self.confidence < SURE

    @property
    def text(self) -> str:
        return OTHER if self.unsure else self.label

    def weigh(self, odds: np.ndarray) -> None:
        """Bayes' rule, for further evidence on which character it is."""
        weighed = (self.chances + FLOOR * IS_DIGIT) * odds
        self.chances = weighed / (weighed.sum() + max(0, 1 - self.chances.sum()))


def characters_in(strip: Strip, network: Network, is_cell: bool) -> list[Character]:
    """From the left. A mark of a page that the network passes over becomes a question mark."""
    prior = _prior(strip, is_cell)
    found = [pair for pair in spelled(network, strip, prior) if pair[1].sum() > 1 - SURE]
    columns, (starts, stops) = np.array([column for column, _ in found]), np.transpose(strip.spans)
    # How far each character lies from each mark. Of two that reach it, the narrower is nearer.
    gaps = np.maximum(starts - columns[:, None], columns[:, None] - stops).clip(min=0)
    owners = (gaps + 0.2 * np.abs(columns[:, None] - (starts + stops) / 2)).argmin(axis=1)
    own_marks, placed, height = [[mark] for mark in strip.marks], [], _height_of(strip.marks)
    is_point = np.array([each @ IS_POINT > each @ ~IS_POINT for _, each in found], bool)
    for at, mark in enumerate(strip.marks):
        if is_cell or at in owners:
            continue
        is_near = gaps[:, at] < 0.3 * strip.height
        if _may_be_point(mark, strip.marks) and not any(is_near & is_point):
            placed.append((starts[at], Character(mark, 0.25 * IS_POINT)))
        elif is_near.any() and mark.length > 0.3 * height:  # a digit's second stroke
            own_marks[owners[gaps[:, at].argmin()]].append(mark)
        elif mark.height > BODY * height and mark.height < max(1.2 * height, 5 * mark.width):
            placed.append((starts[at], Character(mark, 0.5 * IS_OTHER)))  # and no box's side
    for at in np.unique(owners):
        own, mark = np.flatnonzero(owners == at), joined(own_marks[at])
        scale = strip.marks[at].width / (stops[at] - starts[at])
        middles = strip.marks[at].left - mark.left + (columns[own] - starts[at]) * scale
        pieces = _cut(mark, middles, 0.55 * strip.height if is_cell else mark.width)
        for index, piece in zip(own, pieces, strict=True):
            placed.append((columns[index], Character(piece, found[index][1], len(own) == 1)))
    return [character for _, character in sorted(placed, key=lambda pair: pair[0])]


def _prior(strip: Strip, is_cell: bool) -> np.ndarray:
    """(columns, characters): log odds from what the network cannot see."""
    prior = np.zeros((strip.ink.shape[1], len(CHARACTERS)))
    if is_cell:  # it seldom holds a word, and its point may be very faint
        return prior + 0.3 * IS_POINT - 3 * IS_OTHER
    # At a page's own size it shows which marks stand free, and which are taller than the rest.
    prior -= 3 * IS_POINT + 1.5 * IS_SLASH
    height = _height_of(strip.marks)
    tall = np.quantile([mark.height for mark in strip.marks], 0.75, method="lower")
    for mark, (start, stop) in zip(strip.marks, strip.spans, strict=True):
        own = prior[max(0, round(start) - 3) : round(stop) + 3]
        if mark.length < BODY * height:
            own[:, IS_POINT] = 3.7 if _may_be_point(mark, strip.marks) else -3
            if mark.length > 2.5 * mark.pen and any(_is_tail(mark, m) for m in strip.marks):
                own[:, IS_POINT] = -6
        elif mark.height > 1.13 * max(height, tall) and mark.trace < 1.5 * mark.height:
            own[:, IS_SLASH] = 2.5
    return prior


def _height_of(marks: Sequence[Mark]) -> float:
    return median([mark.height for mark in marks if mark.trace > 4 * mark.pen] or [0])


def _may_be_point(mark: Mark, line: Sequence[Mark]) -> bool:
    """True for a small mark at the foot of the digits, which is as heavy as a dot of their pen."""
    digits = [other for other in line if BODY * other.height > mark.length]
    digit = min(digits, key=lambda other: abs(other.middle[0] - mark.middle[0]), default=None)
    if not digit or mark.width > 0.3 * digit.height or mark.ink.sum() < 0.7 * digit.pen**2:
        return False
    return not _is_tail(mark, digit) and 0.6 < (mark.middle[1] - digit.top) / digit.height < 1.25


def _is_tail(mark: Mark, digit: Mark) -> bool:
    """A stroke that dips into a rule loses its end, when the rule is wiped out."""
    is_beneath = digit.left <= mark.right and mark.left <= digit.right
    return is_beneath and digit is not mark and abs(digit.bottom - mark.bottom) <= 2


def _cut(mark: Mark, middles: np.ndarray, reach: float) -> list[Mark]:
    """The ink round each of these columns, up to halfway to the next."""
    pieces, cuts = [], [-np.inf, *(middles[1:] + middles[:-1]) / 2, np.inf]
    for middle, (start, stop) in zip(middles, pairwise(cuts), strict=True):
        left = int(np.clip(max(start, middle - reach), 0, mark.width - 1))
        ink = mark.ink[:, left : max(left + 1, int(min(stop, middle + reach)) + 1)]
        pieces.append(Mark.cut_from(ink if ink.any() else ink + 1, mark.top, mark.left + left))
    return pieces


def numbers_in(line: Sequence[Character], is_cell: bool) -> list[list[Character]]:
    """Parted at the gaps that are wide for this line. Words and stray points are left out."""
    low = BODY * max((character.mark.height for character in line), default=0)
    runs = (list(run) for _, run in groupby(line, key=lambda c: c.mark.height < low))
    line = [c for run in runs if run[0].mark.height >= low or not is_word(run, 3) for c in run]
    if not line:
        return []
    ends = [0, *np.flatnonzero(_are_apart(line, is_cell)) + 1, len(line)]
    numbers = [list(line[start:stop]) for start, stop in pairwise(ends)]
    while numbers[-1] and numbers[-1][-1].is_point:  # the pen has come to rest
        numbers[-1].pop()
    for number in filter(None, numbers):
        if number[0].is_point and (number[0].unsure or any(c.is_point for c in number[1:])):
            number.pop(0)
    numbers = [n for n in numbers if not all(c.is_point for c in n) and not is_word(n, 2)]
    return numbers if any(c.may_be_digit for number in numbers for c in number) else []


def _are_apart(line: Sequence[Character], is_cell: bool) -> np.ndarray:
    """For each two neighbours. A cell mostly holds one number, and a point has room round it."""
    marks = [character.mark for character in line]
    height = float(np.quantile([mark.height for mark in marks], 0.6, method="higher"))
    steps = np.diff([mark.middle[0] for mark in marks]) / height
    gaps = np.array([after.left - before.right for before, after in pairwise(marks)]) / height
    if is_cell or not len(gaps):
        return gaps > 0.9
    plain = np.array([not (a.is_point or b.is_point) for a, b in pairwise(line)], bool)
    spare = gaps - np.clip(np.quantile(gaps, 0.4), 0, 1)
    # In boxes the gaps vary with the digits' widths, but the steps do not.
    step = np.quantile(steps[plain], 0.4) if 2 * plain.sum() > len(plain) else 0
    return np.where(plain, (spare > 0.35) & (steps > 1.4 * min(step, 1.6)), spare > 0.5)


def is_word(characters: list[Character], fewest: int, share: float = 0.6) -> bool:
    """True if more than this share of them are letters, and none is clearly a digit."""
    chances = np.array([character.chances for character in characters])
    letters = chances[:, CHARACTERS.index(LETTER)]
    return len(letters) >= fewest and letters.mean() > share and chances[:, IS_DIGIT].max() < 0.9
