"""What a model or a data set holds."""

from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from facerec.data.dataset import Dataset
from facerec.data.labels import distinct, positions
from facerec.data.loading import exists, load_dataset
from facerec.errors import counted, noted_warnings
from facerec.recognition.model import Model
from facerec.recognition.model_file import read_model
from facerec.report.findings import ImageRow
from facerec.report.result import Result
from facerec.storage.archive import is_model_file
from facerec.subspace.sampling import spread_rows

EIGENIMAGES, BASIS_IMAGES, THUMBNAILS, PRINTED_THUMBNAILS = 20, 6, 400, 20
MOST_SHOWN, OF_ONE_LABEL, IN_A_ROW = 200, 100, 10
NO_LABEL = "no label"


def is_data(source: str) -> bool:
    """Anything else is taken for a model, so a missing file is a missing model."""
    return exists(source) and not is_model_file(Path(source))


def describe_saved(path: Path, *, draw: bool = False) -> Result:
    return describe(read_model(path), str(path), draw=draw)


def describe(model: Model, name: str, *, draw: bool = False) -> Result:
    shares = model.variance_shares
    preparation, calibration = model.preparation, model.calibration
    labels, counts = model.labels, np.bincount(model.gallery.codes).tolist()
    result = Result("info", "The model", f"What does {name} hold?")
    result.settings = {"model": name}
    result.numbers = {
        "model": name,
        "method": model.choice.method,
        "options": model.choice.options,
        **preparation.summary(),
        "n": sum(counts),
        "n_components": len(shares),
        "explained_variance": shares.sum(),
        "explained_variance_ratio": shares,
        "labels": labels,
        "images_per_label": dict(zip(labels, counts, strict=True)),
        "calibration": {
            "people": calibration.people,
            "strangers": calibration.strangers.shape[1],
            "pairs": calibration.pairs.shape[1],
        },
    }
    steps = [
        f", cropped to {','.join(map(str, preparation.crop))}" if preparation.crop else "",
        ", detected in whole photos" if preparation.detect else "",
    ]
    chosen = ", chosen by cross-validation" if model.choice.n_components == "auto" else ""
    result.headline = (
        f"Method {model.choice.flags.removeprefix('--method ')}, trained on {sum(counts):,} "
        f"{preparation.kind} with {counted(len(labels), 'label')}{''.join(steps)}, at "
        f"{preparation.size[0]}x{preparation.size[1]} pixels. "
        f"Components: {len(shares)}{chosen}, with {shares.sum():.1%} of the variance."
    )
    if (bases := model.gallery.head.bases()) is not None:
        result.numbers["components_per_label"] = bases.shape[1]
        result.headline += f" Each label has a basis of up to {bases.shape[1]} images."
    if calibration.people:
        people = f"{calibration.people:,} left-out people"
        result.headline += f" Calibration for strangers: from {people}."
    result.add_text(result.headline)
    if draw:
        _draw(result, model)
    columns = {"label": labels, "images": counts}
    result.add_table("labels", "Training images for each label.", columns, shown=100)
    return result


def _draw(result: Result, model: Model) -> None:
    from facerec import figures
    from facerec.figures.canvas import blank
    from facerec.report.sections import add_eigenimages, add_learned_pictures

    shares = model.variance_shares
    if model.features.are_pixels:
        components = model.as_images(model.components[:EIGENIMAGES])
        add_eigenimages(result, model.drawn(model.mean)[0], components, shares)
    add_learned_pictures(result, model)
    if (bases := model.gallery.head.bases()) is not None:
        _add_bases(result, model, bases)
    result.add_figure(
        "variance",
        lambda: figures.cumulative_variance(shares, ax=blank()),
        "The variance that the first ℓ components explain.",
        f"A rising curve that ends at {shares.sum():.0%}.",
    )
    if model.files:
        _add_crops(result, model)


def _add_bases(result: Result, model: Model, bases: np.ndarray) -> None:
    from facerec.figures.pictures import about_grey
    from facerec.report.sections import add_image_rows

    rows = []
    for label, basis in zip(model.labels[:THUMBNAILS], bases[:, :BASIS_IMAGES], strict=False):
        images = about_grey(model.as_images(basis[basis.any(axis=1)] @ model.components))
        captions = [f"{label}\nPC{at + 1}" for at in range(len(images))]
        if images:
            rows.append(ImageRow([(255 * image).astype(np.uint8) for image in images], captions))
    caption = "The first basis images of each label. Mid-grey is zero."
    add_image_rows(result, "bases", rows, caption, figure_count=2, columns=BASIS_IMAGES)


def _add_crops(result: Result, model: Model) -> None:
    """Many on the page, and a figure of a few for print. A figure of them all is slow to draw."""
    from facerec import figures
    from facerec.figures.canvas import blank

    total, labels = len(model.files), model.training_labels

    def spread(most: int) -> tuple[np.ndarray, list[str], str]:
        shown = np.linspace(0, total - 1, min(total, most)).round().astype(int)
        return (
            model.thumbnails[shown],
            [f"{labels[row]}\n{PurePosixPath(model.files[row]).stem}" for row in shown],
            f"The training faces as the model saw them: {len(shown):,} of {total:,} in all. A "
            "wrong crop here harms every answer.",
        )

    images, names, caption = spread(THUMBNAILS)
    result.add_image_rows([ImageRow(list(images), names)], caption)
    images, names, caption = spread(PRINTED_THUMBNAILS)
    result.add_figure(
        "crops-1",
        lambda: figures.image_grid(images, names, white=255, ax=blank()),
        caption,
        f"A grid of {len(images)} small images, each above its label.",
        on_page=False,
    )


def describe_data(data: str, options: dict[str, Any], *, draw: bool = False) -> Result:
    """`options` are those of `load_dataset`."""
    with noted_warnings() as said:
        dataset = load_dataset(data, **options)
    assumptions = list(dict.fromkeys(said))
    names, preparation = distinct(dataset.labels), dataset.preparation
    codes = positions(dataset.labels, names)
    counts = {
        name: count for name, count in zip(names, np.bincount(codes).tolist(), strict=True) if name
    }
    result = Result("info", "The data", f"What does {dataset.name} hold?")
    result.settings = {"data": dataset.name}
    result.numbers = {
        "data": dataset.name,
        **preparation.summary(),
        "n": len(dataset),
        "labels": list(counts),
        "images_per_label": counts,
        "assumptions": assumptions,
    }
    labelled = counted(len(counts), "label") if counts else "no labels"
    result.headline = (
        f"{dataset.name} holds {counted(len(dataset), 'image')} with {labelled}. They are read as "
        f"{preparation.kind}, at {preparation.size[0]}x{preparation.size[1]} pixels."
    )
    for assumption in assumptions:
        result.add_text(f"{assumption}.")
    if draw:
        _add_contact_sheet(result, dataset.subset(_shown_rows(codes)), len(dataset))
    if counts:
        columns = {"label": list(counts), "images": list(counts.values())}
        result.add_table("labels", "The number of images of each label.", columns, shown=100)
    return result


def _shown_rows(codes: np.ndarray) -> np.ndarray:
    """Label by label, the same number of each, spread from its first image to its last."""
    by_label = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    by_label = [by_label[at] for at in spread_rows(len(by_label), MOST_SHOWN)]
    each = min(MOST_SHOWN // len(by_label), IN_A_ROW) if len(by_label) > 1 else OF_ONE_LABEL
    return np.concatenate([rows[spread_rows(len(rows), each)] for rows in by_label])


def _add_contact_sheet(result: Result, shown: Dataset, total: int) -> None:
    from facerec.report.sections import add_contact_sheets

    captions = [label or NO_LABEL for label in shown.labels.tolist()]
    caption = (
        f"Images as a model would see them, each above its label: {len(shown):,} of {total:,} in "
        "all. Check that they are upright and that the labels fit."
    )
    add_contact_sheets(result, "contact-sheet", shown.images, captions, caption)
