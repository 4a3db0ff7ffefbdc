"""Finding handwritten digits in a picture, and telling handwriting from other pictures."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from facerec.imaging.digits.framing import MNIST_SIDE, is_conventional, pen_width, trimmed

OTHER, LETTER = "?", "a"  # the labels of any other mark, and of a letter in a word
CHARACTERS = "0123456789.,-/+" + OTHER + LETTER

# Medians over a set of images, past which it is not handwriting.
MOST_PEN, MOST_CLUTTER = 0.3, 0.05


def looks_handwritten(images: Sequence[Image.Image]) -> bool:
    """True if most are thin strokes on plain ground, unlike clothes, faces or textures."""
    pens, clutters = np.median([_pen_and_clutter(image) for image in images], axis=0)
    return bool(pens <= MOST_PEN and clutters <= MOST_CLUTTER)


def _pen_and_clutter(image: Image.Image) -> tuple[float, float]:
    pixels = np.asarray(image)
    if max(image.size) <= MNIST_SIDE and is_conventional(pixels):
        figure, clutter = trimmed(pixels / pixels.max()), 0.0
    else:
        # SciPy is slow to import.
        from facerec.imaging.digits.heaviest_stroke import find_ink

        if (ink := find_ink(image)) is None:
            return 1, 1
        figure, clutter = ink.figure, ink.clutter
    # A low threshold, so that a patterned shirt counts as one patch. It adds a pixel of blur.
    return (pen_width(figure > 0.15) - 1) / max(figure.shape), clutter
