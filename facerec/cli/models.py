"""The commands that make and judge a model. Each imports its work late, to start quickly."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from facerec.cli import options
from facerec.cli.terminal import finish, note
from facerec.errors import FacerecError, some
from facerec.recognition.methods import METHODS

if TYPE_CHECKING:
    from facerec.report.result import Result


Methods = StrEnum("Methods", list(METHODS))  # type: ignore[misc]
DEFAULT_METHOD = Methods("eigen")


class SweptMethods(StrEnum):
    eigen = "eigen"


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
            help=" ".join(f"{name}: {about}." for name, about in METHODS.items()),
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
    whiten: Annotated[bool, Option("--whiten", help="eigen: give every score variance 1.")] = False,
    metric: Annotated[
        Metrics, Option(case_sensitive=False, help="eigen: the distance between scores.")
    ] = Metrics.euclidean,
    drop_first: Annotated[
        int, Option(metavar="N", min=0, help="eigen: ignore the first N, which are often lighting.")
    ] = 0,
    lighting: Annotated[
        bool, Option("--lighting", help="eigen, fisher: even out each face's lighting.")
    ] = False,
    deskew: Annotated[
        bool, Option("--deskew", help="eigen, fisher: set slanted handwriting upright.")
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

    Example: facerec train orl:train -o faces.model -l 50
    """
    from facerec.recognition.methods.method import MethodChoice
    from facerec.workflows.train import describe_trained, train

    try:
        choice = MethodChoice(
            method.value, components, whiten, metric.value, drop_first, lighting, deskew
        )
    except FacerecError as error:
        raise typer.BadParameter(str(error)) from error
    given = preparing.given() | selecting.given()
    others = False if background == "none" else background
    model = train(choice, data, given, output, solver.value, scheduler, others)
    result = describe_trained(model, str(output), false_accept)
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
    selecting: options.Selecting,
    report: options.Report,
    json: options.Json = False,
) -> None:
    """Score a model on labelled images, prepared as its training images were.

    Example: facerec evaluate faces.model orl:test
    """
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
        SweptMethods, Option(case_sensitive=False, help="For the others, see train -l auto.")
    ] = SweptMethods.eigen,
    preparing: options.Preparing,
    selecting: options.Selecting,
    report: options.Report,
    json: options.Json = False,
) -> None:
    """Measure the accuracy for every number of components, from one fit.

    Example: facerec sweep mnist --max-components 200 --report sweep/
    """
    from facerec.workflows.sweep import open_split, sweep

    split = open_split(data, test, preparing.given(), selecting.given())
    result = sweep(*split, max_components, draw=bool(report))
    curve = zip(result.numbers["components"], result.numbers["accuracy"], strict=True)
    lines = [f"{count:>10}  {accuracy:>8.2%}" for count, accuracy in curve]
    finish(result, json, report, "components  accuracy", *lines)


def compare(
    *,
    data: options.Data,
    folds: Annotated[int, Option(metavar="N", min=2, max=100, help="The number of folds.")] = 5,
    sample: Annotated[
        int, Option(metavar="N", min=4, help="Of more images, use a random N.")
    ] = 3000,
    preparing: options.Preparing,
    selecting: options.Selecting,
    seed: options.Seed = 0,
    report: options.Report,
    json: options.Json = False,
) -> None:
    """Rank the methods on your images by cross-validation, with 95% intervals.

    Example: facerec compare orl:train
    """
    from facerec.workflows.compare import compare

    given = preparing.given() | selecting.given()
    result = compare(data, given, folds, sample, seed, draw=bool(report))
    lines = [
        "{:>4}  {:>8.1%}  {:>6.1%} to {:>6.1%}  {}".format(
            at, r["accuracy"], *r["interval"], r["flags"]
        )
        for at, r in enumerate(result.numbers["methods"], 1)
    ]
    finish(result, json, report, "rank  accuracy      95% interval  flags of train", *lines)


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
