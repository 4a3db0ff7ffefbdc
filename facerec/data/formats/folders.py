"""A folder of images as a collection: one subfolder a label, or labels in the file names."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from facerec.data.collection import Collection
from facerec.data.labels import as_labels, composed, natural_key
from facerec.data.sources import PictureSource
from facerec.errors import FacerecError, cause, counted, some, warn
from facerec.files import recorded_outputs
from facerec.imaging.decoding import is_image
from facerec.privacy import note_data_folder

COUNTER = re.compile(r"(?<=.)(?:[ _-]+[0-9]+|\s*\([0-9]+\))$")  # ada_0001, ada-2, ada (3)
WITHOUT_NUMBER = "^(.+?)[ _()0-9-]*[.]"
# With a number after it, such a word stands for somebody whose name is not given.
ANONYMOUS = re.compile(
    r".?|subj(ect)?|person|people|user|student|id|face|class|sample|img|image|photo|pic|dsc.?", re.I
)
# The training and the test subfolder each have the first of these names that is present.
SPLIT_NAMES = (("train", "training"), ("test", "testing", "val", "valid", "validation"))
SPLIT_FILE = re.compile(
    rf"(.*[-_.])?({'|'.join(sum(SPLIT_NAMES, ()))})([-_]?list)?(\.(csv|tsv|txt))?(\.gz)?", re.I
)
SPLIT_ENDING = re.compile(r"[-_ ]?(digits|images|data|set)$")  # as in trainingDigits
# User.2.17 and J.Smith_17: a name with one dot in it, and then a counter.
DOTTED_NAME = re.compile(r"([^.]+\.[^.]+?)[. _-]+[0-9]+")


def entries(folder: Path) -> list[Path]:
    """What a user would say that the folder holds, in natural order."""
    try:
        shown = [p for p in folder.iterdir() if not p.name.startswith((".", "__MACOSX", "@eaDir"))]
    except OSError as error:
        raise FacerecError(f"{folder}: {cause(error)}") from error
    return sorted(shown, key=lambda path: natural_key(path.name))


def split_files(folder: Path, is_wanted: Callable[[Path], bool]) -> list[Path]:
    """A folder's training and test files, such as zip.train.gz and zip.test.gz; else nothing."""
    named = [(SPLIT_FILE.fullmatch(path.name), path) for path in entries(folder)]
    files = [(match[2].lower(), path) for match, path in named if match and path.is_file()]
    halves = [
        [path for name in names for word, path in files if word == name] for names in SPLIT_NAMES
    ]
    found = [next(filter(is_wanted, half), None) for half in halves if all(halves)]
    return list(filter(None, found)) if all(found) else []


def images_under(folder: Path) -> list[Path]:
    """The image files at any depth, but not those that we wrote into a subfolder."""
    note_data_folder(folder)
    ours: set[Path] = set()

    def search(place: Path, above: tuple[Path, ...]) -> Iterator[Path]:
        if place.resolve() in above:  # a link back to a folder that we are in
            return
        ours.update(recorded_outputs(place) if above else ())
        for path in entries(place):
            if path.is_dir():
                yield from search(path, (*above, place.resolve()))
            elif is_image(path):
                yield path

    if not (found := list(search(folder, ()))):
        raise FacerecError(f"{folder}: the folder holds no images")
    # With nothing else in the folder, the outputs are what the user means.
    kept = [path for path in found if path not in ours] or found
    if len(kept) < len(found):
        places = sorted({path.relative_to(folder).parts[0] for path in ours.intersection(found)})
        warn(
            f"{folder}: {counted(len(found) - len(kept), 'image')} that facerec wrote into "
            f"{some(places)} will not be read; name that folder itself to read them"
        )
    return kept


def read_folder(folder: Path, label_regex: str | None = None) -> Collection:
    paths, labels, is_test = labelled_files(folder, images_under(folder), label_regex)
    return Collection(PictureSource(paths), as_labels(labels), is_test)


def labelled_files(
    folder: Path, paths: list[Path], label_regex: str | None
) -> tuple[list[Path], list[str], np.ndarray | None]:
    """The files to use, their labels, and a mask of the test files if the folder has a split."""
    tops = {path.relative_to(folder).parts[0] for path in paths}
    by_name = {SPLIT_ENDING.sub("", top.casefold()): top for top in sorted(tops, reverse=True)}
    found = [[by_name[name] for name in names if name in by_name] for names in SPLIT_NAMES]
    if not all(found):
        return *_labelled(folder, paths, label_regex), None

    split = [folder / names[0] for names in found]
    if others := sorted(tops - {half.name for half in split}):
        warn(f"{folder}: only {split[0].name} and {split[1].name} are read, and not {some(others)}")
    (train, train_labels), (test, test_labels) = (
        _labelled(half, [path for path in paths if path.is_relative_to(half)], label_regex)
        for half in split
    )
    is_test = np.arange(len(train) + len(test)) >= len(train)
    return train + test, train_labels + test_labels, is_test


def _labelled(
    folder: Path, paths: list[Path], label_regex: str | None
) -> tuple[list[Path], list[str]]:
    if label_regex is not None:
        return paths, _labels_by_regex(paths, label_regex)
    nested = [path for path in paths if path.parent != folder]
    if not nested:
        return paths, _without_photo_numbers(folder, _labels_in_names(paths))
    loose = [path.name for path in paths if path.parent == folder]
    if len(loose) > len(nested):
        raise FacerecError(
            f"{folder}: holds {len(loose)} images directly and {len(nested)} in subfolders, so "
            "the labels are unclear; keep to one layout, or give --label-regex"
        )
    if loose:
        warn(f"{folder}: left out, being in no label's subfolder: {some(loose)}")
    return nested, [path.relative_to(folder).parts[0] for path in nested]


def _labels_in_names(paths: list[Path]) -> list[str]:
    """The name up to its first dot, less a counter, unless that part tells nobody apart."""
    labels = [COUNTER.sub("", path.name.split(".")[0]) for path in paths]
    dotted = [DOTTED_NAME.fullmatch(path.stem) for path in paths]
    is_one_word = len(set(labels)) == 1 and len({name[1] for name in dotted if name}) > 1
    return [
        name[1] if name and (is_one_word or _is_no_name(label)) else label
        for label, name in zip(labels, dotted, strict=True)
    ]


def _is_no_name(word: str) -> bool:
    """OpenCV's tutorials put "User" before each person's number. One letter is an initial."""
    return word.casefold() == "user" or (len(word) == 1 and word.isalpha())


def _without_photo_numbers(folder: Path, labels: list[str]) -> list[str]:
    """Dad1, Dad2, Mum1 and Mum2 are two people, but s1 to s40 are forty.

    A number belongs to the label if that label has several photos, as in Ann1_a and Ann1_b.
    """
    counts, by_name = Counter(labels), defaultdict(list)
    for label in counts:
        by_name[label.rstrip("0123456789")].append(label)
    merged: dict[str, str] = {}
    for name, numbered in by_name.items():
        if not name or any(counts[label] > 1 for label in numbered if label != name):
            continue
        if len(by_name) > 1 and not ANONYMOUS.fullmatch(name):
            merged |= dict.fromkeys(numbered, name)
        elif len(numbered) > 1:
            warn(
                f"{folder}: {some(numbered)} count as different labels, with one image each; "
                f'if the numbers only count photos, give --label-regex "{WITHOUT_NUMBER}"'
            )
    return [merged.get(label, label) for label in labels]


def _labels_by_regex(paths: list[Path], label_regex: str) -> list[str]:
    """The first group, or else the whole match, in each file's name."""
    try:
        pattern = re.compile(composed(label_regex))
    except re.error as error:
        raise FacerecError(f"--label-regex {label_regex!r} is not valid: {error}") from error
    labels = []
    for path in paths:
        match = pattern.search(composed(path.name))
        if not (match and (label := match.group(min(1, pattern.groups)))):
            raise FacerecError(f"{path}: --label-regex {label_regex!r} finds no label in its name")
        labels.append(label)
    return labels
