"""Make digits: with a pen that follows a path unsteadily, and with the fonts of matplotlib."""

from functools import cache
from importlib.resources import files

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from facerec.data.handwriting.styles import STYLES, Style
from facerec.imaging.digits.framing import MNIST_LENGTH, MNIST_SIDE, framed, trimmed

FRAME = (MNIST_SIDE, MNIST_SIDE)
BLUR = 1.3  # the width of a stroke's grey edge, in pixels
POINTS = 24  # on each piece of a path; their round dots overlap to a line
PENS = (0.09, 0.16)  # shares of the digit's length, as in MNIST
FONTS = (
    *(f"DejaVuSans{face}" for face in ("", "-Bold", "-Oblique", "Mono", "Mono-Bold")),
    *(f"DejaVuSerif{face}" for face in ("", "-Bold", "-Italic")),
    *(f"STIXGeneral{face}" for face in ("", "Bol", "Italic")),
    *("cmr10", "cmss10", "cmtt10", "cmb10"),
    *["Aileron"] * 5,  # most forms are printed with a 1 like its own, which has no foot
)


def drawn_digits(count: int, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Images (count, 28, 28) in MNIST's convention, and their labels."""
    styles = list(STYLES.values())
    shares = np.array([style.share for style in styles])
    counts = rng.multinomial(count, shares / shares.sum())
    images = [written(*each, rng) for each in zip(styles, counts, strict=True)]
    return np.concatenate(images), np.repeat([style.label for style in styles], counts)


def printed_digits(count: int, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """As `drawn_digits`, but in print that is a little turned, stretched and smeared."""
    labels, images = rng.integers(10, size=count).astype(str), []
    for label, font in zip(labels, rng.choice(FONTS, count), strict=True):
        glyph = printed(label, font)
        matrix, middle = np.eye(2) + rng.normal(0, 0.06, (2, 2)), np.divide(glyph.size, 2)
        affine = np.column_stack([matrix, middle - matrix @ middle]).ravel().tolist()
        glyph = glyph.transform(
            glyph.size, Image.Transform.AFFINE, affine, Image.Resampling.BILINEAR
        )
        figure = np.clip(np.asarray(glyph) / 255 * rng.uniform(1, 3), 0, 1)
        images.append(framed(trimmed(figure), FRAME))
    return np.array(images), labels


@cache
def printed(character: str, font: str, size: int = 40) -> Image.Image:
    """White on black, in the middle of a square."""
    image = Image.new("L", (3 * size // 2,) * 2)
    middle = (image.width / 2,) * 2
    ImageDraw.Draw(image).text(middle, character, 255, font_named(font, size), "mm")
    return image


def font_named(name: str, size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    if name == "Aileron":  # Pillow's own
        return ImageFont.load_default(size)
    file = files("matplotlib") / "mpl-data" / "fonts" / "ttf" / f"{name}.ttf"
    return ImageFont.truetype(str(file), size)


def written(style: Style, count: int, rng: Generator) -> np.ndarray:
    """Images (count, 28, 28) of one style, each in another hand."""
    extremes = _traced(style)
    paths = np.tensordot(rng.dirichlet(np.full(len(extremes), 0.5), count), extremes, 1)
    # A few long waves bend the whole figure, so strokes that meet stay joined.
    phases = paths @ rng.normal(0, 3.5, (count, 2, 4)) + rng.uniform(0, 2 * np.pi, (count, 1, 4))
    paths += np.sin(phases) @ rng.normal(0, 0.022, (count, 4, 2))
    # Rows of the matrix: the width and the tilt; the slant and the height.
    paths @= rng.normal([[1.0, 0.0], [-0.07, 1.0]], [[0.17, 0.1], [0.17, 0.0]], (count, 2, 2))
    radii = rng.uniform(*PENS, count) * MNIST_LENGTH / 2
    images = [_inked(*each) for each in zip(paths, radii, strict=True)]
    return np.array(images, np.uint8).reshape(count, *FRAME)


def _inked(path: np.ndarray, radius: float) -> np.ndarray:
    """The points (P, 2) as dots of a round pen, with the length and the centre that MNIST has."""
    path = (path - path.mean(axis=0)) * (MNIST_LENGTH - 2 * radius - 1) / np.ptp(path, axis=0).max()
    steps = np.hypot(*np.diff(path, axis=0).T).clip(max=1)  # a longer one is a lift of the pen
    path -= steps @ path[1:] / steps.sum()
    pixels = np.arange(MNIST_SIDE) - MNIST_SIDE / 2
    across, down = np.square(pixels - path.T[:, :, np.newaxis], dtype=np.float32)
    distances = np.sqrt((down[:, :, np.newaxis] + across[:, np.newaxis]).min(axis=0))
    return np.rint(255 * np.clip((radius - distances) / BLUR + 0.5, 0, 1))


@cache
def _traced(style: Style) -> np.ndarray:
    """(paths, P, 2), in a square of side 1."""
    return np.array([curve(path) for path in style.paths]) / 100


def curve(path: str, points: int = POINTS) -> np.ndarray:
    """The points (P, 2) along a path, in the notation of the styles."""
    from scipy.interpolate import CubicSpline

    curves = []
    for stroke in path.split("/"):
        corner: list[list[float]] = []
        for piece in stroke.split("|"):
            knots = corner + [list(map(float, point.split(","))) for point in piece.split()]
            steps = np.linspace(0, len(knots) - 1, points * (1 + len(knots) // 4))
            curves.append(CubicSpline(range(len(knots)), knots)(steps))
            corner = knots[-1:]
    return np.concatenate(curves)
