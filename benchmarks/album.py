"""A family's photos, through the command line, beside OpenCV's LBPH.

    python benchmarks/album.py development|test [--people N] [FURTHER FLAGS OF TRAIN]

$FACEREC_DATA/lfw_album holds 30 people with 15 photos each, and 200 strangers. The first 15 people
and 100 strangers are for development, and the others are the test. People make families of five in
the order of their names. A family's model learns ten photos of each, and is asked about their other
five and about the strangers. Only the main face of a photo counts, and a missed face is wrong.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from facerec.errors import NothingFoundError
from facerec.imaging.preparation import DEFAULT_FINDERS, FACE_SIZE, Preparation

ALBUM = Path(os.environ.get("FACEREC_DATA", "../shared/data")).resolve() / "lfw_album"
TRAINING_PHOTOS, RATE = 10, 0.05

Counts = tuple[int, int, int]  # right with no threshold, right with it, and strangers named


def half_of(folder: str, half: str) -> list[Path]:
    entries = sorted((ALBUM / folder).iterdir())
    middle = len(entries) // 2
    return entries[:middle] if half == "development" else entries[middle:]


def photos_of_half(half: str) -> list[Path]:
    known = [photo for person in half_of("people", half) for photo in sorted(person.iterdir())]
    return known + half_of("strangers", half)


def facerec(*arguments: object) -> str:
    command = [sys.executable, "-m", "facerec", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def by_facerec(
    train: list[Path], test: list[Path], strangers: list[Path], flags: list[str]
) -> Counts:
    with tempfile.TemporaryDirectory() as folder:
        listed, model = Path(folder, "family.csv"), Path(folder, "family.model")
        listed.write_text("".join(f"{photo};{photo.parent.name}\n" for photo in train), "utf-8")
        facerec("train", listed, "-o", model, *flags)
        printed = facerec("predict", model, *test, *strangers, "--json")
    main = {Path(record["file"]): record for record in reversed(json.loads(printed))}
    return (
        sum((main[p]["label"] or main[p].get("best_guess")) == p.parent.name for p in test),
        sum(main[photo]["label"] == photo.parent.name for photo in test),
        sum(main[photo]["label"] is not None for photo in strangers),
    )


def by_lbph(train: list[Path], test: list[Path], strangers: list[Path]) -> Counts:
    """LBPH gets facerec's crops. It cannot calibrate, so these strangers set its threshold."""
    preparation = Preparation("faces", FACE_SIZE, finder=DEFAULT_FINDERS["faces"])

    def faces(photos: list[Path]) -> dict[Path, np.ndarray]:
        found = {}
        for photo in photos:
            with suppress(NothingFoundError):
                found[photo] = preparation.views(photo)[0].pixels
        return found

    known, peer = faces(train), vars(cv2)["face"].LBPHFaceRecognizer_create()
    people = sorted({photo.parent for photo in train})
    peer.train(list(known.values()), np.array([people.index(p.parent) for p in known], np.int32))
    answers = {photo: peer.predict(face) for photo, face in faces(test).items()}
    right = [distance for p, (code, distance) in answers.items() if people[code] == p.parent]
    others = sorted(peer.predict(face)[1] for face in faces(strangers).values())
    named = int(RATE * len(strangers))
    return len(right), sum(distance < others[named] for distance in right), named


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("half", choices=["development", "test"])
    parser.add_argument("--people", type=int, default=5, help="in a family")
    options, flags = parser.parse_known_args()
    people, strangers = half_of("people", options.half), half_of("strangers", options.half)
    counts: dict[str, list[Counts]] = {"facerec": [], "OpenCV LBPH": []}
    asked = np.zeros(3, int)
    for first in range(0, len(people) - options.people + 1, options.people):
        albums = [sorted(person.iterdir()) for person in people[first : first + options.people]]
        train = [photo for album in albums for photo in album[:TRAINING_PHOTOS]]
        test = [photo for album in albums for photo in album[TRAINING_PHOTOS:]]
        counts["facerec"].append(by_facerec(train, test, strangers, flags))
        counts["OpenCV LBPH"].append(by_lbph(train, test, strangers))
        asked += len(test), len(test), len(strangers)
    print(f"| | Right, with no threshold | Right at {RATE:.0%} | Strangers named at {RATE:.0%} |")
    print("|---|--:|--:|--:|")
    for name, families in counts.items():
        totals = zip(np.sum(families, axis=0), asked, strict=True)
        print(f"| {name} | {' | '.join(f'{n / of:.1%} ({n} of {of})' for n, of in totals)} |")


if __name__ == "__main__":
    main()
