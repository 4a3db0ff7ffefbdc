"""How well each face finder does on whole photos, and how long it takes.

    python benchmarks/whole_photos.py [development]

The photos are those of $FACEREC_DATA/lfw_album, whose subject's face lies in the middle. With
`development`, only the half on which the constants were chosen is used.
"""

import io
import math
import sys
import time
from collections.abc import Sequence

import numpy as np
import skimage.data
from album import photos_of_half
from PIL import Image
from sklearn.datasets import load_sample_images

from facerec.imaging.geometry import Box
from facerec.imaging.preparation import FACE_SIZE, FINDERS, Preparation, finder_named

SUBJECT_SHARE = 0.45  # an LFW face's side, as a share of the photo's
SCENES = "brick cat coffee coins grass gravel hubble_deep_field moon page retina rocket text"


def holds_subject(boxes: Sequence[Box | None], x: float, y: float, photo_side: float) -> bool:
    side = SUBJECT_SHARE * photo_side
    return any(
        math.dist(((left + right) / 2, (top + bottom) / 2), (x, y)) < side / 3
        and 0.6 < (right - left) / side < 1.5
        for left, top, right, bottom in filter(None, boxes)
    )


def boxes_in(finder: str, photo: Image.Image) -> list[Box | None]:
    return [view.box for view in finder_named("faces", finder).views(photo, FACE_SIZE, photo.size)]


def share_found(finder: str, photos: list[Image.Image]) -> str:
    found = sum(holds_subject(boxes_in(finder, photo), 125, 125, 250) for photo in photos)
    return f"{found / len(photos):.1%} of {len(photos)}"


def turned(photos: list[Image.Image], tilt: int) -> list[Image.Image]:
    """Every fifth photo, to the left and to the right in turn."""
    some = enumerate(photos[::5])
    return [photo.rotate(tilt * (-1) ** at, Image.Resampling.BILINEAR) for at, photo in some]


def faceless_photos() -> list[Image.Image]:
    """The sample pictures of scikit-image and scikit-learn: whole, and in quarters."""
    arrays = [getattr(skimage.data, name)() for name in SCENES.split()]
    arrays += load_sample_images().images
    quarters = [q for a in arrays for h in np.array_split(a, 2) for q in np.array_split(h, 2, 1)]
    return [Image.fromarray(array).convert("L") for array in arrays + quarters]


def group_photo(finder: str, photos: list[Image.Image], face_side: int = 60) -> str:
    """48 photos on a landscape of 12 megapixels, read as a JPEG."""
    group, file = Image.fromarray(load_sample_images().images[0]).resize((4000, 3000)), io.BytesIO()
    side = round(face_side / SUBJECT_SHARE)
    corners = [(x, y) for x in range(150, 4000, 500) for y in range(150, 3000, 500)]
    for photo, corner in zip(photos[:: len(photos) // len(corners)], corners, strict=False):
        group.paste(photo.resize((side, side)), corner)
    group.save(file, "JPEG", quality=90)
    start = time.process_time()
    boxes = [view.box for view in Preparation("faces", FACE_SIZE, finder=finder).views(file)]
    found = sum(holds_subject(boxes, x + side / 2, y + side / 2, side) for x, y in corners)
    return f"{found} of {len(corners)}, in {time.process_time() - start:.1f} s"


def measures(finder: str, photos: list[Image.Image]) -> dict[str, str]:
    boxes_in(finder, photos[0])  # which loads the cascade
    start = time.process_time()
    upright = share_found(finder, photos)
    seconds, faceless = (time.process_time() - start) / len(photos), faceless_photos()
    false_boxes = sum(len(boxes_in(finder, photo)) for photo in faceless)
    return {
        "Found, as taken": upright,
        "Processor time for each": f"{seconds:.3f} s",
        "Found, tilted by 40°": share_found(finder, turned(photos, 40)),
        "Found, lying on their side": share_found(finder, turned(photos, 90)),
        "Faces of 60 pixels in 12 megapixels": group_photo(finder, photos),
        "Boxes in pictures with no face": f"{false_boxes} in {len(faceless)}",
    }


def main(arguments: list[str]) -> None:
    if arguments not in ([], ["development"]):
        sys.exit(__doc__)
    files = [file for half in arguments or ("development", "test") for file in photos_of_half(half)]
    photos = [Image.open(file).convert("L") for file in files]
    columns = {finder: measures(finder, photos) for finder in FINDERS["faces"]}
    print(f"| | {' | '.join(columns)} |\n|---{'|--:' * len(columns)}|")
    for row in next(iter(columns.values())):
        print(f"| {row} | {' | '.join(column[row] for column in columns.values())} |")


if __name__ == "__main__":
    main(sys.argv[1:])
