"""The digit finder of earlier models: it frames the heaviest stroke and those near it."""

from dataclasses import dataclass, replace

import numpy as np
from PIL import Image
from scipy import ndimage

from facerec.imaging.digits import page
from facerec.imaging.digits.framing import conventional, framed, with_usual_pen
from facerec.imaging.digits.ink import (
    EIGHT_WAYS,
    WORKING_SIDE,
    bounds,
    darkness_of,
    is_shadow,
    noise_of,
    touches_edge,
)
from facerec.imaging.digits.polarity import is_smoother_without_dark
from facerec.imaging.geometry import Size, View

WINDOWS = (1 / 2, 1 / 6, 1 / 16)  # of the longer side; a later one looks inside a shadow
FAINTEST = 0.1  # of the paper's brightness
SMALLEST = 0.035  # a figure's length, of the longer side
LEAST_SCENE = 100  # pixels; a smaller picture shows nothing round its figure


def views(image: Image.Image, size: Size, original: Size) -> list[View]:
    if (pixels := conventional(image, size)) is not None:
        return [View(pixels)]
    if (ink := find_ink(image)) is None:
        return []
    pixels = framed(with_usual_pen(ink.figure), size)
    # The newer finder says whether there are several digits, or no writing at all.
    return [replace(view, pixels=pixels) for view in page.views(image, size, original)] or [
        View(pixels)
    ]


@dataclass(frozen=True, eq=False)
class Ink:
    figure: np.ndarray  # cut to its bounding box; 0 is paper, and 1 is full ink
    clutter: float  # the share of the rest of the picture that is not plain paper


def find_ink(image: Image.Image) -> Ink | None:
    """The main figure in a grey image, dark on light or the reverse. None if there is none."""
    pixels = np.asarray(image.reduce(-(-max(image.size) // WORKING_SIDE)), np.float32)
    side = max(pixels.shape)
    if min(pixels.shape) < 3:
        return None
    if (noise := noise_of(pixels)) > 1:
        pixels = ndimage.gaussian_filter(pixels, min(1, side / 100))
    if is_smoother_without_dark(pixels):
        return _dark_ink(pixels, noise)
    light = _dark_ink(255 - pixels, noise)
    # In a photo, a broad light patch may be a sheet on a dark desk, with the figure on it.
    is_photo = noise > 0 and side >= LEAST_SCENE
    if is_photo and (light is None or _breadth(light) > 0.25):
        dark = _dark_ink(pixels, noise)
        return dark if dark is not None and _breadth(dark) < 0.25 else light
    return light


def _dark_ink(pixels: np.ndarray, noise: float) -> Ink | None:
    for share in WINDOWS:
        darkness = darkness_of(pixels, share * max(pixels.shape))
        stroke = _main_stroke(darkness)
        if stroke is None or _is_grain(pixels, stroke, noise) or is_shadow(darkness, stroke):
            continue
        # Now that the pen is known, a window just wider follows the light more closely.
        darkness = darkness_of(pixels, 2 * _thickest(stroke) + 5, mirrored=touches_edge(stroke))
        return _figure(darkness, stroke)
    return None


def _grain_floor(darkness: np.ndarray) -> float:
    """What the paper's grain does not reach."""
    return max(FAINTEST / 2, -4 * float(np.quantile(darkness, 0.1)))


def _main_stroke(darkness: np.ndarray) -> np.ndarray | None:
    """A mask of the heaviest mark that is no speck."""
    floor = _grain_floor(darkness)
    marks, count = ndimage.label(darkness > max(floor, 0.35 * darkness.max()), EIGHT_WAYS)
    weights = np.bincount(marks.ravel(), np.square(darkness).ravel(), count + 1)[1:]
    for index in np.argsort(-weights)[:5]:
        mark = marks == index + 1
        level = np.quantile(darkness[mark], 0.9)
        if level < max(FAINTEST, 1.5 * floor):
            continue
        length = max(mark[bounds(mark)].shape)
        if length >= max(5, SMALLEST * max(darkness.shape), 2 * _thickest(mark)):
            return mark & (darkness > level / 2)
    return None


def _figure(darkness: np.ndarray, stroke: np.ndarray) -> Ink | None:
    """The stroke with the others that belong to it, such as the bar of a 5."""
    level = float(np.quantile(darkness[stroke], 0.85))
    if level < FAINTEST / 2:
        return None
    ink = np.clip(darkness / level, 0, 1)
    floor = min(0.5, _grain_floor(darkness) / level)
    marks, count = ndimage.label(ink > max(floor, 0.35), EIGHT_WAYS)
    boxes = np.array([[y.start, x.start, y.stop, x.stop] for y, x in ndimage.find_objects(marks)])
    lengths = (boxes[:, 2:] - boxes[:, :2]).max(axis=1)
    kept = np.bincount(marks[stroke], minlength=count + 1)[1:] > 0
    while True:
        start, stop = boxes[kept, :2].min(axis=0), boxes[kept, 2:].max(axis=0)
        gaps = np.maximum(boxes[:, :2] - stop, start - boxes[:, 2:]).max(axis=1)
        length = (stop - start).max()
        # The longer a mark is, the further off it may lie.
        near = ~kept & (gaps <= np.minimum(lengths, length / 2)) & (lengths >= length / 10)
        near &= lengths <= 3 * length
        if not near.any():
            break
        kept |= near
    figure = ndimage.binary_dilation(np.append(False, kept)[marks], EIGHT_WAYS)
    clutter = float(np.mean(ink[~figure] > max(floor, 0.15))) if not figure.all() else 0
    ink = np.where(figure & (ink > 0.12), ink, 0)
    return Ink(ink[bounds(ink > 0)], clutter)


def _is_grain(pixels: np.ndarray, mark: np.ndarray, noise: float) -> bool:
    """On a dark ground the grain alone is a large share of the light, but only a few levels."""
    around = ndimage.binary_dilation(mark, EIGHT_WAYS, iterations=3) & ~mark
    return not around.any() or bool(np.median(pixels[around]) - np.median(pixels[mark]) < 2 * noise)


def _breadth(ink: Ink) -> float:
    """At its broadest, as a share of its length."""
    return _thickest(ink.figure > 0.15) / max(ink.figure.shape)


def _thickest(mask: np.ndarray) -> float:
    return 2 * float(ndimage.distance_transform_edt(np.pad(mask[bounds(mask)], 1)).max())
