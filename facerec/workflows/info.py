"""What a model holds."""

from pathlib import PurePosixPath

import numpy as np

from facerec.errors import counted
from facerec.recognition.model import Model
from facerec.report.findings import ImageRow
from facerec.report.result import Result

EIGENIMAGES, THUMBNAILS, PRINTED_THUMBNAILS = 20, 400, 20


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
            "stale": calibration.stale,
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
    if calibration.people:
        state = "stale" if calibration.stale else f"from {calibration.people:,} left-out people"
        result.headline += f" Calibration for strangers: {state}."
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
    result.add_figure(
        "variance",
        lambda: figures.cumulative_variance(shares, ax=blank()),
        "The variance that the first ℓ components explain.",
        f"A rising curve that ends at {shares.sum():.0%}.",
    )
    if model.files:
        _add_crops(result, model)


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
