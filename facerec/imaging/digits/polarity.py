"""Whether ink is darker or lighter than its ground. Nothing else decides that.

A picture may show a desk, a shadow or chalk, and is judged by its strokes. A digit in a frame has
only its ground round it, so the frame's edge tells, for thousands of images at once and in noise.
Saved models depend on these answers.
"""

import numpy as np
from scipy import ndimage

from facerec.imaging.digits.ink import edges_of, enlarged, hull_of, sheet_in

LIGHT_PAPER = 100  # noise on a black ground stays under this grey level, on average
LEAST_SCENE = 112  # pixels; a smaller picture shows no desk
WINDOWS = (1 / 2, 1 / 6, 1 / 16)  # of the longer side


def has_dark_ink(sketch: np.ndarray) -> bool:
    """For a grey picture of a few hundred pixels a side."""
    if _is_drawn_on_black(sketch):
        return False
    return _is_sheet_on_desk(sketch) or _has_dark_writing(sketch)


def are_dark_on_light(images: np.ndarray) -> np.ndarray:
    """For each of the images (N, H, W), whether its edge is light paper with darker ink inside."""
    edge = np.hstack([images[:, 0], images[:, -1], images[:, :, 0], images[:, :, -1]])
    paper = edge.mean(axis=1)
    is_light = paper > LIGHT_PAPER
    light = images[is_light]
    # A light digit that fills its frame has a light edge too, but most of its pixels are dark.
    is_mostly_light = (light > LIGHT_PAPER).mean(axis=(1, 2)) > 0.5
    # So are those of a bold dark digit, which however leaves most of the edge free.
    is_mostly_light |= (edge[is_light] > LIGHT_PAPER).mean(axis=1) > 2 / 3
    is_light[is_light] = is_mostly_light & (paper[is_light] >= light.mean(axis=(1, 2)))
    return is_light


def is_smoother_without_dark(pixels: np.ndarray) -> bool:
    """Wiping out the ink leaves a smoother picture than wiping out the paper."""
    windows = [max(3, int(share * max(pixels.shape)) | 1) for share in WINDOWS]
    closed = [ndimage.grey_closing(pixels, window) for window in windows]
    opened = [ndimage.grey_opening(pixels, window) for window in windows]
    if _fills_frame(pixels):
        # Either may wipe out the other, but a figure is rounder than its frame.
        rim = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
        corners = pixels[[0, 0, -1, -1], [0, -1, 0, -1]]
        is_dark = bool(corners.mean() + rim.mean() > 2 * pixels.mean())
        # A sheet on a desk is too broad to be wiped out.
        if np.ptp((closed if is_dark else opened)[0]) < np.ptp(pixels) / 2:
            return is_dark
    return _roughness(closed) < _roughness(opened)


def _fills_frame(pixels: np.ndarray) -> bool:
    """True if there is both strong ink and paper near each of the four sides."""
    near = max(2, min(max(pixels.shape) // 8, min(pixels.shape) // 2))
    sides = pixels[:near], pixels[-near:], pixels[:, :near], pixels[:, -near:]
    return all(np.ptp(np.quantile(side, [0.03, 0.97])) > 0.55 * pixels.max() for side in sides)


def _roughness(pictures: list[np.ndarray]) -> float:
    return sum(float(np.square(np.diff(pictures, axis=axis)).sum()) for axis in (1, 2))


def _is_drawn_on_black(sketch: np.ndarray) -> bool:
    """On a plain dark canvas, the brush may be broader than the gaps that it leaves."""
    rim = np.concatenate([sketch[0], sketch[-1], sketch[:, 0], sketch[:, -1]])
    if np.quantile(rim, 0.7) - np.quantile(sketch, 0.01) > 6 or np.ptp(sketch) < 60:
        return False
    step = -(-max(sketch.shape) // 100)
    is_light = sketch[::step, ::step] > (sketch.min() + sketch.max()) / 2
    if not 0 < is_light.mean() < 0.5:
        return False
    parts = ndimage.label(is_light)[0]
    largest = parts == np.bincount(parts.ravel())[1:].argmax() + 1
    return bool(largest.sum() < 0.75 * hull_of(largest)[1])  # a sheet would fill its rectangle


def _has_dark_writing(sketch: np.ndarray) -> bool:
    windows = (max(3, max(sketch.shape) // parts | 1) for parts in (4, 20))
    darks, lights = np.array([1, 4]) @ [_evidence(sketch, window) for window in windows]
    if _fills_frame(sketch) and max(darks, lights) < 8 * min(darks, lights):
        return is_smoother_without_dark(sketch)
    return bool(2 * darks >= lights)  # dark ink is the commoner


def _evidence(sketch: np.ndarray, window: int) -> list[float]:
    """For dark writing and for light.

    Writing is narrow, and unlike most of what lies round it. The gaps in it are only narrow.
    """
    step = max(1, min(window // 7, min(sketch.shape) // 3))
    usual = ndimage.median_filter(sketch[::step, ::step], min(9, window // step | 1))
    usual, edges = enlarged(usual, sketch.shape), edges_of(sketch)
    dark = np.minimum(ndimage.grey_closing(sketch, window, mode="nearest"), usual) - sketch
    light = sketch - np.maximum(ndimage.grey_opening(sketch, window, mode="nearest"), usual)
    return [np.sum(edges * side.clip(min=0) ** 2) for side in (dark, light)]


def _is_sheet_on_desk(sketch: np.ndarray) -> bool:
    """A sheet is light on dark, as chalk is, but it is broad and has no dents."""
    sheet = sheet_in(sketch, max(sketch.shape) / 24)
    if sheet is None or sheet.mean() < 0.15 or min(sketch.shape) < LEAST_SCENE:
        return False
    inside = enlarged(sheet, sketch.shape) > 0.5
    return not inside.all() and np.quantile(sketch[inside], 0.2) > np.median(sketch[~inside]) + 5
