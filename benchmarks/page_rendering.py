"""Pages of numbers as people write, scan and photograph them, with the text that is on them."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage.morphology import skeletonize
from skimage.transform import estimate_transform

Hand = Iterator[tuple[np.ndarray, str]]  # light digits on black, and their labels


@dataclass(frozen=True)
class Kind:
    printing: str = ""  # "ruled", "squared", "boxes", "table" or "comb"
    is_photo: bool = False
    slant: float = 0  # at most, in degrees
    has_desk: bool = False
    touching: float = 0  # the share of neighbouring digits that touch
    decimals: float = 0  # the share of numbers with a point or a comma
    bend: float = 0  # of the rules, in heights of a digit


KINDS = {
    "plain scan": Kind(),
    "photo with a shadow": Kind(is_photo=True, slant=2),
    "ruled paper": Kind("ruled", True, 3),
    "squared paper": Kind("squared", True, 3),
    "printed boxes": Kind("boxes", slant=1.5),
    "table": Kind("table", True, 3),
    "comb fields": Kind("comb", slant=1.5),
    "slanted by up to 15°": Kind("ruled", True, 15),
    "sheet on a desk": Kind("squared", True, 8, has_desk=True),
    "a fifth of the digits touch": Kind(touching=0.2),
    "decimals": Kind(is_photo=True, decimals=0.7),
    "decimals on ruled paper": Kind("ruled", True, 3, decimals=0.7),
    "a notebook that does not lie flat": Kind("ruled", True, 3, bend=0.6),
}


def enlarged(digit: np.ndarray, side: int) -> np.ndarray:
    return np.asarray(Image.fromarray(digit).resize((side, side), Image.Resampling.BICUBIC)) / 255


def redrawn(digit: np.ndarray, side: int, pen: float) -> np.ndarray:
    """The digit's centre line, in a round pen whose width is a share of the digit's length."""
    line = skeletonize(enlarged(digit, side) > 0.4)
    return np.clip(pen * side * 20 / 28 / 2 + 0.5 - ndimage.distance_transform_edt(~line), 0, 1)


def lighting(shape: tuple[int, ...], rng: Generator) -> np.ndarray:
    """A gradient, dark corners, and a shadow with a straight, soft edge."""
    y, x = np.meshgrid(*(np.linspace(-0.5, 0.5, side) for side in shape), indexing="ij")
    slope, edge = (np.cos(turn) * x + np.sin(turn) * y for turn in rng.uniform(0, 2 * np.pi, 2))
    shadow = (1 + np.tanh((edge - rng.uniform(-0.3, 0.4)) / rng.uniform(0.01, 0.1))) / 2
    return (0.8 + 0.25 * slope) * (1 - 0.4 * (x**2 + y**2)) * (1 - rng.uniform(0.2, 0.5) * shadow)


def encoded(levels: np.ndarray, format: str = "PNG") -> bytes:
    file = io.BytesIO()
    pixels = np.rint(255 * np.clip(levels, 0, 1)).astype(np.uint8)
    Image.fromarray(pixels).save(file, format, quality=80, compress_level=1)
    return file.getvalue()


def page(kind: Kind, hand: Hand, rng: Generator, scale: float = 1) -> tuple[bytes, list[str]]:
    """A JPEG file, and its lines. The digits are 32 to 60 pixels high, times `scale`."""
    height = int(scale * rng.uniform(32, 60))
    step = int(height * rng.uniform(1.5, 2.1))  # from line to line
    rows, pen = int(rng.integers(1, 7)), rng.uniform(0.045, 0.12)
    ink = np.zeros((step * (rows + 2), 18 * height), np.float32)
    printing = Image.new("L", ink.shape[::-1])
    thickness = max(1, round(height * rng.uniform(0.02, 0.05)))

    def line(*ends: float) -> None:
        ImageDraw.Draw(printing).line(ends, 255, thickness)

    def digit() -> tuple[np.ndarray, str]:
        image, label = next(hand)
        figure = redrawn(image, int(height * 1.4 * rng.uniform(0.88, 1.1)), pen)
        return figure[ndimage.find_objects((figure > 0).astype(int))[0]], label

    is_form = kind.printing in ("boxes", "table", "comb")
    lines = []
    for base in range(2 * step, (rows + 2) * step, step):
        if is_form:
            lines.append(_fill_field(ink, base, height, kind.printing, digit, line, rng))
        else:
            lines.append(_write_numbers(ink, base, height, kind, pen, digit, rng))
    if kind.printing in ("ruled", "squared"):
        pitch = step if kind.printing == "ruled" else step // 2
        for y in range(0, len(ink), pitch):
            line(0, y, ink.shape[1], y)
        for x in range(height, ink.shape[1], pitch if kind.printing == "squared" else 10**6):
            line(x, 0, x, len(ink))
    depth = rng.uniform(0.5, 0.9) if is_form else rng.uniform(0.12, 0.45)
    sheet = (1 - rng.uniform(0.55, 0.9) * ink) * (1 - depth * np.asarray(printing) / 255)
    if kind.bend:
        y, x = np.indices(sheet.shape)
        wave = np.sin(x / sheet.shape[1] * rng.uniform(3, 8) + rng.uniform(0, 6))
        sheet = ndimage.map_coordinates(sheet, [y + kind.bend * height * wave, x], order=1, cval=1)
    return _captured(0.95 * sheet, kind, rng), lines


def _write_numbers(
    ink: np.ndarray, base: int, height: int, kind: Kind, pen: float, digit: Callable, rng: Generator
) -> str:
    x, numbers, spacing = int(height * rng.uniform(1.3, 2)), [], rng.uniform(0.12, 0.4)
    while x < ink.shape[1] - 8 * height:
        number = ""
        for _ in range(rng.integers(2, 6)):
            if len(number) == 1 and kind.decimals and rng.random() < kind.decimals:
                number += (point := rng.choice([".", ","]))
                figure = _point(point, height, pen, rng)
                _put(ink, figure, base - int(height * rng.uniform(0.15, 0.3)), x)
                x += figure.shape[1] + int(height * spacing * rng.uniform(0.4, 1))
            figure, label = digit()
            top = base - len(figure) + int(height * rng.normal(-0.05, 0.06))
            if number and rng.random() < kind.touching:
                x = _first_touch(ink, figure, top, x)
            _put(ink, figure, top, x)
            x += figure.shape[1] + int(height * spacing * rng.uniform(0.6, 1.4))
            number += label
        numbers.append(number)
        x += int(height * rng.uniform(0.9, 1.6))
    return " ".join(numbers)


def _point(sign: str, height: int, pen: float, rng: Generator) -> np.ndarray:
    length = height * (rng.uniform(0.25, 0.45) if sign == "," else rng.uniform(0.02, 0.06))
    width = max(2, round(pen * height))
    image = Image.new("L", (int(0.4 * length) + width + 1, int(length) + width + 1))
    ends = image.width - 1 - width / 2, 0, width / 2, image.height - 1
    ImageDraw.Draw(image).line(ends, 255, width)
    return np.asarray(image) / 255


def _first_touch(ink: np.ndarray, figure: np.ndarray, top: int, start: int) -> int:
    rows = ink[top : top + len(figure)]
    places = range(start, max(0, start - len(figure)), -1)
    return next(
        (x for x in places if (rows[:, x : x + figure.shape[1]] * figure > 0.5).any()), start
    )


def _fill_field(
    ink: np.ndarray,
    base: int,
    height: int,
    form: str,
    digit: Callable,
    line: Callable,
    rng: Generator,
) -> str:
    """A row of ten cells, the last few of them empty. A digit may touch its cell's sides."""
    width, top, text = int(1.2 * height), base - int(1.4 * height), ""
    step, filled = width + (height // 4 if form == "boxes" else 0), rng.integers(4, 11)
    for cell, left in enumerate(range(height, height + 10 * step, step)):
        line(left, base, left + width, base)
        for x in (left, left + width):
            line(x, base - height // 2 if form == "comb" else top, x, base)
        if form != "comb":
            line(left, top, left + width, top)
        if cell < filled:
            figure, label = digit()
            y, x = (np.array([top + base, 2 * left + width]) - figure.shape) / 2
            _put(ink, figure, *(np.array([y, x]) + rng.normal(0, 0.09 * height, 2)).astype(int))
            text += label
    return text


def _put(ink: np.ndarray, figure: np.ndarray, top: int, left: int) -> None:
    part = ink[top : top + len(figure), left : left + figure.shape[1]]
    np.maximum(part, figure, out=part)


def _captured(sheet: np.ndarray, kind: Kind, rng: Generator) -> bytes:
    """Turned, in perspective if it is a photo, blurred and grainy."""
    turn = np.radians(rng.uniform(-kind.slant, kind.slant))
    rotation = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * sheet.shape[::-1]
    seen = corners @ rotation + kind.is_photo * rng.normal(0, 0.012 * len(sheet), (4, 2))
    margin = kind.has_desk * rng.uniform(0.05, 0.15) * sheet.shape[1]
    seen += margin - seen.min(axis=0)
    width, height = (seen.max(axis=0) + margin).astype(int).tolist()
    matrix = estimate_transform("projective", seen, corners).params
    numbers = (matrix / matrix[2, 2]).ravel()[:8].tolist()
    levels = np.asarray(
        Image.fromarray(sheet.astype(np.float32)).transform(
            (width, height), Image.Transform.PERSPECTIVE, numbers, Image.Resampling.BILINEAR
        )
    )
    wood = Image.fromarray(rng.normal(rng.uniform(0.2, 0.5), 0.06, (height // 5, 12)).astype("f"))
    levels = np.where(
        levels > 0, levels, np.asarray(wood.resize((width, height))) if kind.has_desk else 0.95
    )
    levels = ndimage.gaussian_filter(levels, rng.uniform(0.4, 1))
    if kind.is_photo:
        levels = levels * lighting(levels.shape, rng)
    grain = rng.uniform(0.005, 0.02) if kind.is_photo else 0.004
    return encoded(levels + rng.normal(0, grain, levels.shape), "JPEG")
