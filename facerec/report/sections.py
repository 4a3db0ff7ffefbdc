"""Figures with their captions that several exercises and workflows show."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import PurePath

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from PIL import Image

from facerec import figures
from facerec.data.labels import distinct
from facerec.figures.canvas import blank, panels
from facerec.figures.charts import bars, names_that_fit
from facerec.figures.pictures import about_grey
from facerec.figures.style import GREY
from facerec.imaging.geometry import fitted
from facerec.recognition.evaluation import Evaluation
from facerec.recognition.methods.method import MethodChoice
from facerec.recognition.model import Model
from facerec.report.findings import ImageRow
from facerec.report.result import Result, by_column
from facerec.subspace.blocks import slices
from facerec.translation import local_number, tr, translatable

DISCRIMINANTS, LISTED_CONFUSIONS = 14, 20
ROWS_IN_A_FIGURE, IMAGES_IN_A_ROW = 6, 4
FILTER_GROUPS = {"stage 1": translatable("stage 1"), "stage 2": translatable("stage 2")}


def add_eigenimages(
    result: Result, mean: np.ndarray, components: np.ndarray, shares: np.ndarray
) -> None:
    result.add_figure(
        "eigenimages",
        lambda: figures.eigenimages(components, shares, mean=mean, ax=blank()),
        tr(
            "The mean image and the first components, each with its share of the variance. "
            "Mid-grey is zero; light and dark are opposite signs."
        ),
        tr("The blurred mean image, and grey patterns of light and dark."),
    )


def add_learned_pictures(result: Result, model: Model) -> None:
    """A model's discriminant axes or its filters, if it has either."""
    if (discriminants := model.gallery.head.discriminants()) is not None:
        axes = discriminants[:DISCRIMINANTS] @ model.components
        captions = [f"LD{at + 1}" for at in range(len(axes))]
        images = about_grey(model.as_images(axes))
        result.add_figure(
            "discriminants",
            lambda: figures.image_grid(images, captions, columns=7, white=1, ax=blank()),
            tr(
                "The first discriminant axes, LD1, LD2 and so on, as images, which for faces are "
                "called Fisherfaces. They weigh what differs between labels, and cancel what "
                "varies within one."
            ),
            tr("{count} grainy grey patterns.", count=len(axes)),
        )
    if stages := model.features.filter_images():
        names = [FILTER_GROUPS.get(name, name) for name in stages]
        rows = [about_grey(filters) for filters in stages.values()]
        result.add_figure(
            "filters",
            lambda: figures.image_rows(rows, names, white=1, ax=blank()),
            tr("The learned filters: the first principal components of the images' small patches."),
            tr("Two rows of tiny patterns of edges, stripes and spots."),
        )


def add_contact_sheets(
    result: Result, name: str, images: np.ndarray, captions: Sequence[str], caption: str
) -> None:
    """Images with their captions, in as many figures as they need to fit in a column."""

    def draw(part: slice) -> Axes:
        return figures.image_grid(images[part], captions[part], white=255, ax=blank())

    longest = max(map(len, captions), default=0)
    alt = tr("A grid of small images, each above its label.")
    for number, part in enumerate(slices(len(images), 100 if longest <= 8 else 20), 1):
        result.add_figure(f"{name}-{number}", partial(draw, part), caption, alt)


def kept_image(model: Model, index: int | None) -> np.ndarray:
    """A training image as the model keeps it, enlarged to the size of the model's images."""
    kept = Image.fromarray(model.training_images(np.array([index]))[0])
    return np.asarray(fitted(kept, model.preparation.size))


def file_caption(file: str) -> str:
    return PurePath(file).name


def add_image_rows(
    result: Result,
    name: str,
    rows: Sequence[ImageRow],
    caption: str,
    figure_count: int,
    columns: int = IMAGES_IN_A_ROW,
) -> None:
    """All the rows for the page, and the first ones as figures for print."""
    if rows:
        result.add_image_rows(rows, caption)
    for number, part in enumerate(islice(slices(len(rows), ROWS_IN_A_FIGURE), figure_count), 1):
        some = rows[part]
        result.add_figure(
            f"{name}-{number}",
            partial(_draw_image_rows, some, columns),
            tr(
                "{caption} These are numbers {first} to {last} of {count:,}.",
                caption=caption,
                first=part.start + 1,
                last=part.start + len(some),
                count=len(rows),
            ),
            tr("{count} rows of images with captions.", count=len(some)),
            on_page=False,
        )


def _draw_image_rows(rows: Sequence[ImageRow], most: int) -> Axes:
    columns = min(most, max(len(row.images) for row in rows))
    nothing = [(np.full_like(rows[0].images[0], 255), "")] * columns
    cells = [[*zip(row.images, row.captions, strict=True), *nothing][:columns] for row in rows]
    images, captions = zip(*(cell for row in cells for cell in row), strict=True)
    return figures.image_grid(images, captions, columns=columns, wrap=False, white=255, ax=blank())


def method_title(choice: MethodChoice) -> str:
    """The method and its options in words, for a legend."""
    titles = {
        "eigen": tr("Eigenfaces"),
        "fisher": tr("Fisherfaces"),
        "subspace": tr("Subspace classifier"),
        "pcanet": "PCANet",
    }
    options = {
        "whiten": tr("whitened"),
        "metric": tr("cosine distance"),
        "drop_first": tr("without the first {count}", count=choice.drop_first),
        "lighting": tr("lighting evened out"),
        "deskew": tr("deskewed"),
    }
    words = (
        options.get(name, name.replace("_", " ") + f" {value}" * (value is not True))
        for name, value in choice.options.items()
    )
    return ", ".join([titles.get(choice.method, choice.method), *words])


def add_ranking(
    result: Result, accuracies: Mapping[str, tuple[float, float, float]], baseline: float
) -> None:
    """Each name has its accuracy and the two ends of its interval."""
    middle, low, high = np.transpose(list(accuracies.values()))

    def draw() -> Axes:
        named = dict(zip(accuracies, middle, strict=True))
        ax = bars(named, tr("accuracy"), errors=[middle - low, high - middle], ax=blank())
        label = tr("majority baseline: {baseline:.1%}", baseline=baseline)
        ax.axvline(baseline, color=GREY, ls="--", lw=1, label=label)
        for row, accuracy in enumerate(middle):
            ax.text(1.02, row, local_number(accuracy, ".1%"), va="center")
        ax.set_xlim(0, 1)
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        ax.legend()
        return ax

    result.add_figure(
        "ranking",
        draw,
        tr(
            "Each method's accuracy, with its 95% confidence interval. The majority baseline is "
            "the accuracy of always answering the commonest label."
        ),
        tr("One level bar for each method, with its accuracy at the end."),
    )


def add_accuracy_curve(result: Result, accuracy: np.ndarray, levels: Mapping[str, float]) -> None:
    counts = np.arange(1, len(accuracy) + 1)
    named = {
        tr("{name}: {level:.1%}", name=name, level=level): level for name, level in levels.items()
    }
    series = {translatable("nearest neighbour on ℓ scores"): accuracy}
    highest = max(accuracy.max(), *levels.values())
    span = max(0.01, 2.5 * (highest - np.quantile(accuracy, 0.2)))

    def draw() -> Figure:
        figure, (whole, top) = panels(2)
        for ax in (whole, top):
            figures.curves(counts, series, levels=named, ylabel=tr("accuracy"), percent=True, ax=ax)
        whole.set_ylim(0, 1.02)
        top.set_ylim(max(0, highest - span), highest + span / 10)
        return figure

    result.add_figure(
        "accuracy",
        draw,
        tr("Test accuracy for every ℓ, and a close-up of the top."),
        tr("A curve of the accuracy against ℓ, beside an enlargement of its highest part."),
    )
    columns = {"components": counts, translatable("accuracy"): accuracy}
    result.add_table("accuracy", "", columns, shown=0)


def add_confusions(result: Result, evaluation: Evaluation) -> None:
    confusions = evaluation.confusions()
    labels = distinct(np.append(evaluation.truth, evaluation.predicted.astype(str)))

    def draw() -> Axes:
        ax = blank()
        most_confused = [label for truth, guess, _ in confusions for label in (truth, guess)]
        ranked = list(dict.fromkeys([*most_confused, *labels]))
        shown = distinct(np.array(ranked[: names_that_fit(labels, ax)]))
        if len(shown) < len(labels):
            ax.set_title(
                tr("{count} of {label_count:,} labels", count=len(shown), label_count=len(labels))
            )
        pairs = Counter(zip(evaluation.truth.tolist(), evaluation.predicted.tolist(), strict=True))
        counts = np.array([[pairs[truth, guess] for guess in shown] for truth in shown])
        totals = [np.sum(evaluation.truth == truth) for truth in shown]
        return figures.confusion_matrix(counts, shown, totals=totals, ax=ax)

    result.add_figure(
        "confusion",
        draw,
        tr(
            "The confusion matrix. Counts off the diagonal are mistakes, and a darker cell holds "
            "more of its row. If not all the labels fit, those in the commonest confusions are "
            "shown."
        ),
        tr("A square grid, with the right answers on its diagonal."),
    )
    if confusions:
        names = translatable("true label"), translatable("taken for"), translatable("times")
        columns = by_column(names, confusions)
        caption = tr("The confusions, commonest first.")
        result.add_table("confusions", caption, columns, shown=LISTED_CONFUSIONS)
