"""The commands that make and judge a model. Each imports its work late, to start quickly."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from facerec.cli import options
from facerec.cli.terminal import exit_on, finish, note, print_json, save_report
from facerec.errors import FacerecError, some
from facerec.recognition.methods import METHODS
from facerec.text import printable

if TYPE_CHECKING:
    from facerec.report.result import Result


Methods = StrEnum("Methods", ["auto", *METHODS])  # type: ignore[misc]
DEFAULT_METHOD = Methods("auto")
Discriminants = Annotated[
    int | None,
    Option(metavar="M", min=1, help="fisher: keep M axes. Default: one fewer than the labels."),
]
Uncentred = Annotated[
    bool, Option("--uncentred", help="subspace: subtract no mean, as the SVD classifier does.")
]


class Metrics(StrEnum):
    euclidean = "euclidean"
    cosine = "cosine"


class Solvers(StrEnum):
    auto = "auto"
    exact = "exact"
    randomized = "randomized"


def train(
    *,
    data: options.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    method: Annotated[
        Methods,
        Option(
            case_sensitive=False,
            help="auto: pcanet for whole photos and scanned handwriting, and else eigen. "
            + " ".join(f"{name}: {about}." for name, about in METHODS.items()),
        ),
    ] = DEFAULT_METHOD,
    components: Annotated[
        Any,
        Option(
            "--components",
            "-l",
            metavar="COUNT|FRACTION|auto",
            parser=options.components,
            help="Components to keep: a count (1), a fraction of the variance (1.0), or the best "
            "by cross-validation. Default: 0.95 for eigen; the others have their own.",
        ),
    ] = None,
    neighbors: Annotated[
        int,
        Option(
            "-k",
            metavar="N",
            min=1,
            help="eigen, fisher: the N nearest images vote. In a tie, the nearer one decides.",
        ),
    ] = 1,
    discriminants: Discriminants = None,
    uncentred: Uncentred = False,
    whiten: Annotated[bool, Option("--whiten", help="eigen: give every score variance 1.")] = False,
    metric: Annotated[
        Metrics, Option(case_sensitive=False, help="eigen: the distance between scores.")
    ] = Metrics.euclidean,
    drop_first: Annotated[
        int, Option(metavar="N", min=0, help="eigen: ignore the first N, which are often lighting.")
    ] = 0,
    lighting: Annotated[
        bool, Option("--lighting", help="Not pcanet: even out each face's lighting.")
    ] = False,
    deskew: Annotated[
        bool, Option("--deskew", help="Not pcanet: set slanted handwriting upright.")
    ] = False,
    background: Annotated[
        str | None,
        Option(
            metavar="DATA|none",
            help="pcanet: photos of other people, from which the model learns what a stranger "
            "looks like. Default: the ORL faces, for a small model.",
        ),
    ] = None,
    false_accept: Annotated[
        float, options.rate_option("The rate for which to say how often people will be named.")
    ] = 0.05,
    preparing: options.Preparing,
    selecting: options.Selecting,
    solver: Annotated[
        Solvers, Option(case_sensitive=False, help="auto is exact unless the data is very large.")
    ] = Solvers.auto,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Train on this Dask scheduler's workers.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Learn a recogniser from labelled images.

    Example: facerec train album/ -o family.model
    """
    from facerec.recognition.methods.method import MethodChoice
    from facerec.workflows.train import train_and_save

    try:
        choice = MethodChoice(
            method.value,
            components,
            whiten=whiten,
            metric=metric.value,
            drop_first=drop_first,
            lighting=lighting,
            deskew=deskew,
            n_neighbors=neighbors,
            n_discriminants=discriminants,
            uncentred=uncentred,
        )
    except FacerecError as error:
        raise typer.BadParameter(str(error)) from error
    given = preparing.given() | selecting.given()
    others = False if background == "none" else background
    result = train_and_save(
        choice, data, given, output, solver.value, scheduler, others, false_accept
    )
    for line in result.reading:
        note(line)
    finish(result, json, options.Report(), _labels(result, most=50))
    note(f"Wrote {output}. To see which method suits these images, run 'facerec compare'.")


def evaluate(
    *,
    model: options.ModelFile,
    data: options.Data,
    false_accept: Annotated[
        float | None,
        options.rate_option("Answer as predict does; 'unknown' is then right for other labels."),
    ] = None,
    texts: options.Texts = False,
    selecting: options.Selecting,
    report: options.Report,
    json: options.Json = False,
) -> None:
    """Score a model on labelled images, prepared as its training images were.

    Example: facerec evaluate faces.model orl:test
    """
    if texts:
        from facerec.workflows.texts import evaluate_texts

        if false_accept is not None:
            raise typer.BadParameter("--false-accept does not go with --texts")
        return finish(evaluate_texts(model, data, selecting.given(), bool(report)), json, report)
    from facerec.workflows.evaluate import evaluate

    result = evaluate(model, data, selecting.given(), false_accept, draw=bool(report))
    finish(result, json, report)


def sweep(
    *,
    data: options.Data,
    test: Annotated[
        str | None,
        Option(metavar="DATA", help="Test on these images. Default: DATA is split in two."),
    ] = None,
    max_components: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Go up to N components. Default: 200, or the rank."),
    ] = None,
    method: Annotated[
        str, Option(metavar="A,B", help="Any of eigen, fisher and subspace; each gets a curve.")
    ] = "eigen",
    neighbors: Annotated[
        Any,
        Option("-k", metavar="1,3,5", parser=options.counts, help="The numbers of neighbours."),
    ] = None,
    discriminants: Discriminants = None,
    uncentred: Uncentred = False,
    repeats: options.Repeats = 1,
    preparing: options.Preparing,
    selecting: options.Selecting,
    report: options.Report,
    json: options.Json = False,
) -> None:
    """Measure the accuracy against the number of components, for one classifier or several.

    Example: facerec sweep orl --method eigen,fisher -k 1,3 --split folds:3 --report sweep/
    """
    from facerec.workflows.sweep import SWEPT, opened, sweep, title

    if not set(methods := method.lower().replace(",", " ").split()) <= set(SWEPT) or not methods:
        raise typer.BadParameter(f"choose from {', '.join(SWEPT)}", param_hint="--method")
    result = sweep(
        *opened(data, test, preparing.given(), selecting.given()),
        methods=methods,
        n_neighbors=neighbors or 1,
        split=selecting.split,
        repeats=repeats,
        seed=selecting.seed,
        max_components=max_components,
        n_discriminants=discriminants,
        uncentred=uncentred,
        draw=bool(report),
    )
    curves = result.numbers["curves"]
    names = [title(c["method"], c["k"]) for c in curves] if len(curves) > 1 else ["accuracy"]
    table: dict[int, list[str]] = {}
    for at, curve in enumerate(curves):
        for count, mean, spread in zip(
            *map(curve.get, ("components", "accuracy", "spread")), strict=True
        ):
            cell = f"{mean:.2%}" + f" ±{spread:5.1%}" * (result.numbers["splits"] > 1)
            table.setdefault(count, [""] * len(curves))[at] = cell
    width = max(len(cell) for cells in (names, *table.values()) for cell in cells)
    lines = [
        f"{count:>10}  " + "  ".join(cell.rjust(width) for cell in cells)
        for count, cells in [("components", names), *sorted(table.items())]
    ]
    finish(result, json, report, *lines)


def compare(
    *,
    data: options.Data,
    folds: Annotated[
        int | None, Option(metavar="N", min=2, max=100, help="The number of folds. Default: 5.")
    ] = None,
    sample: Annotated[
        int | None,
        Option(
            metavar="N", min=4, help="Of more images, use a random N. Default: 3,000, or a split's."
        ),
    ] = None,
    repeats: options.Repeats = 1,
    preparing: options.Preparing,
    selecting: options.Selecting,
    report: options.Report,
    json: options.Json = False,
) -> None:
    """Rank the methods on your images by cross-validation, with 95% intervals.

    Example: facerec compare orl:train
    """
    from facerec.data.loading import load_dataset
    from facerec.workflows.compare import FOLDS, compare

    if folds and selecting.split:
        raise typer.BadParameter("give --folds or --split, and not both")
    result = compare(
        load_dataset(data, **preparing.given(), **selecting.given()),
        split=selecting.split,
        repeats=repeats,
        seed=selecting.seed,
        folds=folds or FOLDS,
        sample=sample,
        draw=bool(report),
    )
    lines = [
        "{:>4}  {:>8.1%}  {:>6.1%}  {:>6.1%} to {:>6.1%}  {}".format(
            at, r["accuracy"], r["spread"], *r["interval"], r["flags"]
        )
        for at, r in enumerate(result.numbers["methods"], 1)
    ]
    finish(result, json, report, "rank  accuracy  spread      95% interval  flags of train", *lines)


def reconstruct(
    *,
    model: options.ModelFile,
    inputs: options.Images,
    components: Annotated[
        Any,
        Option(
            "--components",
            "-l",
            metavar="3,50,170",
            parser=options.counts,
            help="The numbers of components. Default: three, up to the model's own.",
        ),
    ] = None,
    reading: options.ReadingData,
    report: options.Report,
    json: options.Json = False,
) -> None:
    """Rebuild images from their first components, and give the mean squared error per pixel.

    Example: facerec reconstruct faces.model photo.jpg -l 3,50,170 --report rebuilt/
    """
    from facerec.workflows.reconstruct import reconstruct

    records, result = reconstruct(model, inputs, reading.given(), components, draw=bool(report))
    if report:
        save_report(result, report)
    if json:
        print_json(records)
    else:
        print("file", *(f"ℓ={count}" for count in result.settings["components"]), sep="\t")
        for record in records:
            cells = [f"{error:.2f}" for error in record.get("mse", ())] or [f"({record['reason']})"]
            print(printable(record["file"]), *cells, sep="\t")
        note(result.headline)
    exit_on([record["error"] for record in records if record.get("error")])


def info(
    *,
    source: Annotated[
        str, Argument(metavar="MODEL|DATA", help=f"A model file; or {options.DATA_HELP}")
    ],
    preparing: options.Preparing,
    selecting: options.Selecting,
    report: options.Report,
    json: options.Json = False,
) -> None:
    """Show what a model or a data set holds; the report adds its pictures.

    For a model, these are its settings, labels and variance. For DATA, they are the number and
    size of the images, their labels, and whatever had to be assumed in reading them.

    Example: facerec info digits.mat --report digits/
    """
    from facerec.workflows.info import describe_data, describe_saved, is_data

    given = preparing.given() | selecting.given()
    if is_data(source):
        result = describe_data(source, given, draw=bool(report))
        lines = [_labels(result, 100)] if result.numbers["labels"] else []
    else:
        result = describe_saved(Path(source), draw=bool(report))
        options.refuse(given, f"is for DATA, and {source} is a model")
        lines = [_labels(result)]
    finish(result, json, report, *lines)


def _labels(result: "Result", most: int | None = None) -> str:
    counts = [f"{label} ({count:,})" for label, count in result.numbers["images_per_label"].items()]
    return f"Labels (images): {some(counts, most or len(counts))}"
