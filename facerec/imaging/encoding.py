"""From pixels to the content of an image file."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from facerec.errors import FacerecError, cause

HEIF_SUFFIXES = (".heic", ".heif", ".hif")
QUALITY: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95},
    "WEBP": {"lossless": True},
    "AVIF": {"quality": 95},
}


def encode(pixels: np.ndarray, path: Path) -> bytes:
    """In the format that the file's name promises, or else as PNG."""
    image, suffix, stream = Image.fromarray(pixels), path.suffix.lower(), io.BytesIO()
    try:
        if suffix in HEIF_SUFFIXES:
            from pillow_heif import from_pillow

            from_pillow(image).save(stream, quality=95)
        else:
            format = Image.registered_extensions().get(suffix, "PNG")
            image.save(stream, format, **QUALITY.get(format, {}))
    except (ImportError, KeyError, OSError, ValueError) as error:
        raise FacerecError(f"{path}: cannot be written as {suffix}: {cause(error)}") from error
    return stream.getvalue()
