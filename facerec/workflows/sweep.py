"""Accuracy against ℓ on the user's data, for one classifier or several."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from facerec.data.dataset import Dataset
from facerec.data.inputs import check_dataset, true_labels
from facerec.data.labels import coded
from facerec.data.loading import half_of, load_dataset, load_prepared
from facerec.data.splits import Split
from facerec.errors import FacerecError, counted, warn
from facerec.recognition.evaluation import majority_baseline
from facerec.recognition.methods.method import MethodChoice, method_named, spelled
from facerec.recognition.training.sweeping import Curve, Sweep, best_point
from facerec.report.result import Result, by_column

SWEPT = ("eigen", "fisher", "subspace")
MOST_NESTED = 10  # divisions in whose training sets the choice is cross-validated


def opened(
    data: str, test: str | None, preparation: dict[str, Any], selection: dict[str, Any]
) -> tuple[Dataset, Dataset | None]:
    """DATA, and any test images under DATA's preparation."""
    if test is None:
        return load_dataset(data, **preparation, **selection), None
    dataset = load_dataset(half_of(data, "train", selection), **preparation, **selection)
    # --min-images counts training images; the test set keeps the same labels.
    least = 1 if selection.get("min_images") else None
    of_test: dict[str, Any] = selection | {"min_images": least, "skip_bad": False}
    held_out = load_prepared(half_of(test, "test", selection), dataset.preparation, **of_test)
    # A sweep needs every image's scores, so test photos with no face are left out too.
    if (skip_bad := selection.get("skip_bad", False)) or dataset.preparation.detect:
        held_out = held_out.usable(skip_bad)
    if least:
        held_out = held_out.subset(np.isin(held_out.labels, dataset.labels))
        if not len(held_out):
            raise FacerecError(f"{test}: has no label that --min-images leaves in {data}")
    return dataset, held_out


def sweep(
    data: Dataset,
    test: Dataset | None = None,
    *,
    methods: str | Sequence[str] = "eigen",
    n_neighbors: int | Sequence[int] = 1,
    split: str | None = None,
    repeats: int = 1,
    seed: int | None = None,
    max_components: int | None = None,
    n_discriminants: int | None = None,
    uncentred: bool = False,
    draw: bool = True,
) -> Result:
    """Measure the accuracy against ℓ, the number of components, as `facerec sweep` does.

    Parameters
    ----------
    data, test
        The training images and the test images. Without `test`, `data` is divided.
    methods, n_neighbors
        Any of "eigen", "fisher" and "subspace", and the numbers of neighbours for the first two.
        Each combination gets a curve.
    split, repeats, seed
        A course's rule for dividing `data`, as for `Dataset.splits`. The default is its own split.
    max_components
        The largest ℓ. The default is 200, or the rank of the training images if that is lower.
    n_discriminants, uncentred
        As for `Recognizer`.
    draw
        False leaves out the figures.

    Examples
    --------
    >>> import facerec
    >>> faces = facerec.load_dataset("orl")
    >>> result = facerec.sweep(faces, n_neighbors=[1, 3], split="first:9", max_components=10)
    >>> result.numbers["best"]["components"], result.numbers["best"]["accuracy"]
    (9, 0.95)
    """
    check_dataset(data, data if test is None else test)
    split, seed = data.split_rule(split, seed)
    options = {"n_discriminants": n_discriminants, "uncentred": uncentred}
    choices = _choices(np.ravel(methods).tolist(), np.ravel(n_neighbors).tolist(), options)
    if repeats != 1 and (test or not split):
        raise FacerecError("only a random split can be repeated; give one such as random:5")
    if split and test is None:
        rows, labels, names = data.matrix, true_labels(data), {"data": data.name, "split": split}
        tests = list(Split.named(split).test_masks(labels, repeats, seed))
    else:
        train, test = data.split() if test is None else (data, test.prepared(data.preparation))
        if strangers := int(np.isin(true_labels(test), true_labels(train), invert=True).sum()):
            warn(f"{test.name}: {strangers} images have a label that {train.name} lacks")
        rows, labels = np.vstack([train.matrix, test.matrix]), np.append(train.labels, test.labels)
        tests, names = (
            [np.arange(len(rows)) >= len(train)],
            {"train": train.name, "test": test.name},
        )
    if (n_discriminants or 0) >= len(set(labels.tolist())):
        raise FacerecError(f"{n_discriminants} discriminants take more labels than {data.name} has")
    work = Sweep(rows, coded(labels)[1], choices, max_components)
    curves = work.curves(tests)

    question = f"Which classifier and how many components suit {data.name}?"
    result = Result("sweep", "Accuracy against ℓ", question)
    result.settings = names | {"repeats": repeats, "seed": seed, "max_components": max_components}
    baseline = np.mean([majority_baseline(labels[~mask], labels[mask]) for mask in tests])
    best = _point(curves, *best_point(curves, curves))
    result.numbers = {
        "components": curves[0].counts,
        "accuracy": curves[0].accuracy,
        "majority_baseline": baseline,
        "splits": len(tests),
        "curves": [_record(curve) for curve in curves],
        "best": best,
        "cross_validated": _cross_validated(work, curves, tests),
    }
    result.headline = _in_words(result.numbers, curves)
    result.add_text(result.headline)
    if draw:
        _add_figures(result, curves)
    return result


def title(method: str, k: int | None) -> str:
    return method if k is None else f"{method}, k={k}"


def _choices(
    methods: list[str], neighbors: list[int], options: dict[str, Any]
) -> list[MethodChoice]:
    """Each method gets the options that it has."""
    if wrong := [method for method in methods if method not in SWEPT]:
        raise FacerecError(f"the method is {wrong[0]!r}; choose from {', '.join(SWEPT)}")
    choices, unused = [], {name for name, value in options.items() if value}
    unused |= {"n_neighbors"} if neighbors != [1] else set()
    for method in methods:
        own = method_named(method).options
        unused -= set(own)
        for k in neighbors:
            given: dict[str, Any] = {**options, "n_neighbors": k}
            choices.append(MethodChoice(method, **{n: v for n, v in given.items() if n in own}))
    if unused:
        raise FacerecError(f"{spelled(min(unused))} is no option of {' or '.join(methods)}")
    return list(dict.fromkeys(choices))


def _named(choice: MethodChoice) -> dict[str, Any]:
    has_k = "n_neighbors" in choice.definition.options
    return {"method": choice.method, "k": choice.n_neighbors if has_k else None}


def _record(curve: Curve) -> dict[str, Any]:
    return _named(curve.choice) | {
        "components": curve.counts,
        "accuracy": curve.accuracy,
        "spread": curve.test.std(axis=0),
        "training_accuracy": curve.training.mean(axis=0),
    }


def _point(curves: list[Curve], at: int, count: int) -> dict[str, Any]:
    each = curves[at].test[:, curves[at].counts.index(count)]
    measured = {"components": count, "accuracy": float(each.mean()), "spread": float(each.std())}
    return _named(curves[at].choice) | measured


def _cross_validated(
    work: Sweep, curves: list[Curve], tests: list[np.ndarray]
) -> dict[str, Any] | None:
    """Choose in each training set alone, and see how that choice does on its test set.

    A test set of one image, as in leave-one-out, cannot show that.
    """
    if len(tests) > 1 and tests[0].sum() == 1:
        return None
    points, accuracies = [], []
    for division, is_test in enumerate(tests[:MOST_NESTED]):
        if (point := work.chosen_without(is_test, curves)) is None:
            return None
        points.append(point)
        accuracies.append(curves[point[0]].test[division, curves[point[0]].counts.index(point[1])])
    measured = {"accuracy": float(np.mean(accuracies)), "spread": float(np.std(accuracies))}
    return _point(curves, *max(points, key=points.count)) | measured | {"splits": len(points)}


def _in_words(numbers: dict[str, Any], curves: list[Curve]) -> str:
    def setting(point: dict[str, Any]) -> str:
        return f"{title(point['method'], point['k'])}, {counted(point['components'], 'component')}"

    def measured(point: dict[str, Any], splits: int) -> str:
        spread = f" (mean of {splits} splits; standard deviation {point['spread']:.2%})"
        return f"{point['accuracy']:.2%}{spread * (splits > 1)}"

    words = (
        f"The highest accuracy is {measured(numbers['best'], numbers['splits'])}, with "
        f"{setting(numbers['best'])}; the majority baseline is {numbers['majority_baseline']:.2%}. "
        "That peak was picked on the test images, so it is optimistic."
    )
    if fair := numbers["cross_validated"]:
        words += (
            " Choosing by cross-validation on the training images alone gives "
            f"{measured(fair, fair['splits'])}, {'most often ' * (fair['splits'] > 1)}with "
            f"{setting(fair)}."
        )
    return words


def _add_figures(result: Result, curves: list[Curve]) -> None:
    from facerec import figures
    from facerec.figures.canvas import blank, panels
    from facerec.figures.charts import logarithmic

    records = result.numbers["curves"]
    counts = np.unique(np.concatenate([curve.counts for curve in curves]))
    has_spread = result.numbers["splits"] > 1 and result.numbers["cross_validated"] is not None

    def series(key: str) -> dict[str, np.ndarray]:
        """Each curve at every ℓ: straight between its points, and absent past its last."""
        return {
            title(r["method"], r["k"]): np.interp(counts, r["components"], r[key], right=np.nan)
            for r in records
        }

    def accuracies() -> Any:
        ax = figures.curves(counts, series("accuracy"), ylabel="accuracy", percent=True, ax=blank())
        if has_spread:
            for line, spread in zip(ax.lines, series("spread").values(), strict=True):
                middle = np.asarray(line.get_ydata())
                ends = (middle - spread).clip(min=0), (middle + spread).clip(max=1)
                ax.fill_between(counts, *ends, color=line.get_color(), alpha=0.15, lw=0)
        return ax

    def errors() -> Any:
        figure, sides = panels(2)
        for ax, side, key in zip(
            sides, ("training", "test"), ("training_accuracy", "accuracy"), strict=True
        ):
            wrong = {name: 1 - accuracy for name, accuracy in series(key).items()}
            figures.curves(counts, wrong, ylabel=f"{side} error", percent=True, ax=ax)
            logarithmic(ax, "x")
        sides[0].sharey(sides[1])
        return figure

    alt = f"{counted(len(curves), 'curve')} over ℓ from 1 to {counts[-1]}."
    band = " Each band reaches one standard deviation over the splits to either side."
    caption = "The accuracy on the test images against ℓ, the number of components."
    if any(curve.choice.has_pca_per_label for curve in curves):
        caption += " For subspace, each label has ℓ components of its own."
    result.add_figure("accuracy", accuracies, caption + band * has_spread, alt)
    caption = (
        "The share of wrong answers for training images and for test images. k is the number of "
        "neighbours that vote. With k=1, a training image is its own nearest neighbour, so its "
        "error says nothing about new images."
    )
    result.add_figure("errors", errors, caption, alt)
    keys = ["components", "accuracy", "spread", "training_accuracy"]
    rows = [
        (*point, r["method"], r["k"] or "")
        for r in records
        for point in zip(*map(r.get, keys), strict=True)
    ]
    result.add_table("accuracy", "", by_column([*keys, "method", "k"], rows), shown=0)
