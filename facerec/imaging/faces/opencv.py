"""What the Haar finder asks of OpenCV: sampling a photo at any size and tilt, and the cascade.

A point is the complex number x + iy. Multiplying by a complex step then scales and turns at once.
"""

import math
import os
import sys
import threading
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from facerec.errors import MissingPackageError, cause
from facerec.imaging.geometry import Size

WINDOW = 20  # the cascade's side, in pixels
CASCADE = "haarcascade_frontalface_alt2.xml"
# This is the photos extra. Of OpenCV 5, only the contrib packages have the cascade, from 5.1 on.
INSTALL = 'pip install "opencv-contrib-python-headless!=5.0.*"'

_of_thread = threading.local()  # a cascade keeps the image that it is searching


class Pyramid:
    """A grey photo and its copies of half, a quarter, … of the size."""

    def __init__(self, image: Image.Image) -> None:
        self.size = image.size
        self._image = image
        self._copies: dict[int, np.ndarray] = {}

    def sampled(self, centre: complex, step: complex, size: Size) -> np.ndarray:
        """An array of `size` round `centre`, in which one pixel to the right is `step`."""
        # The cascade learned from sharp samples, and misses faces that were smoothed any more.
        factor = 2 ** int(math.log2(max(1, abs(step) / 1.5)))
        if factor not in self._copies:
            self._copies[factor] = np.asarray(self._image.reduce(factor))
        step /= factor
        first = centre / factor - (0.5 + 0.5j) - step * complex(size[0] - 1, size[1] - 1) / 2
        matrix = np.array([[step.real, -step.imag, first.real], [step.imag, step.real, first.imag]])
        cv2 = _opencv()
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self._copies[factor], matrix, size, None, flags, cv2.BORDER_REPLICATE)


def fired(pixels: np.ndarray, *, every_pixel: bool = False) -> np.ndarray:
    """The centres of the windows that the cascade takes for faces, tried at every other pixel."""
    zoom = 2 if every_pixel else 1  # OpenCV tries every position only in what it has reduced itself
    side = (zoom * WINDOW,) * 2
    enlarged = pixels.repeat(zoom, axis=0).repeat(zoom, axis=1)
    boxes = _cascade().detectMultiScale(enlarged, 2, minNeighbors=0, minSize=side, maxSize=side)
    # Sorted, because OpenCV's threads report in any order.
    return np.sort(np.reshape(boxes, (-1, 4))[:, :2] @ (1, 1j)) / zoom + (1 + 1j) * WINDOW / 2


def _cascade() -> Any:
    if not hasattr(_of_thread, "cascade"):
        cv2 = _opencv()
        # Read by Python, as OpenCV on Windows cannot open a path with an accent in it.
        text = _cascade_file(cv2).read_text("utf-8")
        stored = cv2.FileStorage(text, cv2.FILE_STORAGE_MEMORY)
        _of_thread.cascade = cv2.CascadeClassifier()
        _of_thread.cascade.read(stored.getFirstTopLevelNode())
    return _of_thread.cascade


def _cascade_file(cv2: Any) -> Path:
    """pip's packages keep it beside the module; conda's and Debian's keep it under the prefix."""
    places = [Path(getattr(cv2, "__file__", None) or "cv2").with_name("data") / CASCADE]
    for prefix in (sys.prefix, sys.base_prefix):
        places += Path(prefix).glob(f"share/opencv*/haarcascades/{CASCADE}")
        places += Path(prefix).glob(f"Library/etc/haarcascades/{CASCADE}")
    file = next(filter(Path.is_file, places), None)
    if file is None or not hasattr(cv2, "CascadeClassifier"):
        raise MissingPackageError(
            "the installed OpenCV comes without the cascade that finds faces in photos; "
            f"uninstall its package, and then run: {INSTALL}"
        )
    return file


@cache
def _opencv() -> Any:
    search_path = os.environ.get("LD_LIBRARY_PATH")
    try:
        import cv2
    except ModuleNotFoundError as error:
        raise MissingPackageError(f"finding faces needs the photos extra: {INSTALL}") from error
    except Exception as error:  # two of OpenCV's packages that overwrote each other fail in any way
        raise MissingPackageError(
            f"the installed OpenCV, which finds faces in photos, does not load ({cause(error)}); "
            f"uninstall its packages, and then run: {INSTALL}"
        ) from error
    # The import adds the current folder to the libraries that every later subprocess may load.
    if search_path is None:
        os.environ.pop("LD_LIBRARY_PATH", None)
    else:
        os.environ["LD_LIBRARY_PATH"] = search_path
    return cv2
