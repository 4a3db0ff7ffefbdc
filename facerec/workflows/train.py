"""Train a recogniser, save it, and say what to expect of it."""

from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

from PIL import Image

from facerec.data.dataset import Dataset
from facerec.data.labels import distinct
from facerec.data.loading import load_dataset
from facerec.errors import some, warn
from facerec.imaging.digits import looks_handwritten
from facerec.imaging.geometry import shrunk_to
from facerec.imaging.preparation import DEFAULT_FINDERS, FACE_SIZE, finder_named
from facerec.recognition.evaluation import Forecast, forecast
from facerec.recognition.methods.method import MethodChoice
from facerec.recognition.model import Model
from facerec.recognition.model_file import write_model
from facerec.recognition.training import fitting
from facerec.recognition.training.background import BackgroundChoice
from facerec.recognition.training.dask_scheduler import on_cluster
from facerec.report.result import Result
from facerec.storage.archive import check_destination
from facerec.workflows.info import describe

CLOSE_CROP = 0.33  # a face that was cut out takes at least this share of its picture
GLANCED_PHOTOS, GLANCED_SIDE, LEAST_PHOTO_SIDE = 3, 400, 128
MOST_DOUBTS = 10


def train(
    choice: MethodChoice,
    data: str,
    options: dict[str, Any],
    output: Path,
    solver: str,
    scheduler: str | None = None,
    background: BackgroundChoice = None,
) -> Model:
    """`options` are those of `load_dataset`."""
    check_destination(output)
    dataset = load_dataset(data, **options)
    if dataset.preparation.kind == "faces" and _seems_digits(dataset):
        warn(f"{dataset.name}: looks like handwriting, which is read far better with --kind digits")
    elif _seems_whole_photos(dataset):
        warn(f"{dataset.name}: looks like whole photos; add --detect to learn only their faces")
    with nullcontext() if scheduler is None else on_cluster(scheduler):
        model = fitting.train(choice, dataset, solver=solver, background=background)
    if len(model.labels) == 1:
        (only,), unless = model.labels, " without --false-accept" * bool(model.calibration.people)
        warn(f"{dataset.name}: has the one label {only}, which every image will get{unless}")
    write_model(model, output)
    return model


def describe_trained(model: Model, name: str, false_accept: float) -> Result:
    """What `info` says of the model, and how it did on its own photos while they were held out."""
    result = describe(model, name)
    if expected := forecast(model, false_accept):
        result.numbers["expected"] = asdict(expected)
        result.headline += f" {_in_words(expected, model)}"
        for photo in expected.doubtful[:MOST_DOUBTS]:
            like = photo["looks_like"] or f"none of the other photos of {photo['label']}"
            warn(f"{photo['file']}: may be mislabelled, since it looks like {like}")
        if (more := len(expected.doubtful) - MOST_DOUBTS) > 0:
            warn(f"{more:,} more photos may be mislabelled; --json lists them")
    return result


def _in_words(expected: Forecast, model: Model) -> str:
    words = f"Judging by {expected.photos:,} held-out photos, expect about "
    if expected.named is None:
        words += f"{expected.right:.0%} of new photos of these people to be named rightly."
    else:
        words += (
            f"{expected.named:.0%} of new photos of these people to be named rightly with "
            f"--false-accept {expected.false_accept:g}, and {expected.right:.0%} without it."
        )
    if expected.needs_more_photos:
        words += f" More photos would help for {some(expected.needs_more_photos, 5)}."
    background = model.gallery.head.background()
    if background and background.is_bundled and len(model.labels) < 3:
        words += (
            " With so few people the share of strangers who get a name is a rough estimate; "
            "--background with photos of others, taken as yours were, improves it."
        )
    return words


def _seems_digits(dataset: Dataset) -> bool:
    if not set(distinct(dataset.labels)) <= set("0123456789"):
        return False
    sample = dataset.spread_sample(10)
    return looks_handwritten([Image.fromarray(image) for image in sample.images])


def _seems_whole_photos(dataset: Dataset) -> bool:
    """Whether most of a few photos show a face with much else round it."""
    preparation = dataset.preparation
    if preparation.kind != "faces" or preparation.cuts or not dataset.is_from_files:
        return False
    sample = dataset.spread_sample(GLANCED_PHOTOS)
    return sum(map(_has_small_face, sample.originals())) > len(sample) / 2


def _has_small_face(photo: Image.Image) -> bool:
    if max(photo.size) < LEAST_PHOTO_SIDE:
        return False
    small = photo.resize(shrunk_to(photo.size, GLANCED_SIDE), reducing_gap=2)
    views = finder_named("faces", DEFAULT_FINDERS["faces"]).views(small, FACE_SIZE, small.size)
    width = max((view.box[2] - view.box[0] for view in views if view.box), default=0)
    return 0 < width**2 < CLOSE_CROP * small.width * small.height
