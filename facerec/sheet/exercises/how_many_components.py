"""How many components? The scree plot, three rules, and the bytes that compression stores."""

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from facerec import figures
from facerec.figures.canvas import blank, panels
from facerec.figures.charts import logarithmic
from facerec.figures.style import BLACK, DASHES, GREY
from facerec.report.result import Result, by_column
from facerec.sheet.common import psnr
from facerec.sheet.context import Context, SplitData
from facerec.subspace.blocks import row_blocks, squared_lengths
from facerec.subspace.pca.estimator import PCA
from facerec.subspace.pca.rank import count_for_fraction, gavish_donoho, parallel_analysis
from facerec.translation import tr, translatable, translated

MARKS = (0.8, 0.95, 0.99)
STORED = np.dtype(np.float16)
SCREE_LENGTH = 50
PLANTED_RANK, PLANTED_SHAPE = 5, (300, 100)


def run(context: Context) -> Result:
    question = tr("How many components should be kept, and how much space does that save?")
    result = Result("how-many-components", tr("How many components?"), question)
    both = {translatable("faces"): context.faces, translatable("digits"): context.digits}
    result.explain(
        "A scree plot shows the eigenvalues. It is read for its elbow, after which they fall "
        "slowly. The 80% rule keeps the fewest components whose fraction of variance explained "
        "(FVE) reaches 80%. Both are conventions."
    )
    result.add_text(" ".join(data.description for data in both.values()))
    _add_spectra(result, both)
    _add_rules(result, both, context.rng("planted rank"))
    result.explain(
        "To compress N images of D pixels, one must store the scores, the basis and the mean. We "
        "store them as {bits}-bit floats, against one byte a pixel:",
        bits=8 * STORED.itemsize,
    )
    result.add_formula(
        rf"\mathrm{{Bytes}} = {STORED.itemsize}\,(N\ell + \ell D + D)",
        tr("{itemsize} times N ell plus ell D plus D bytes", itemsize=STORED.itemsize),
    )
    result.explain(
        "The peak signal-to-noise ratio (PSNR) says how close the decoded images are to the "
        "originals. With pixels in [0, 1] and the mean squared error (MSE) per pixel, it is in "
        "decibels (dB):"
    )
    result.add_formula(
        r"\mathrm{PSNR} = -10\,\log_{10} \mathrm{MSE}",
        tr("the PSNR is minus ten times the logarithm of the mean squared error"),
    )
    rows = {}
    for kind, data in both.items():
        shares = data.pca.explained_variance_ratio_
        rows[kind] = _compress(data, {mark: count_for_fraction(shares, mark) for mark in MARKS})
    _add_compression(result, both, rows, _at_the_students_count(context, both))

    result.numbers |= {kind: dict(zip(MARKS, found, strict=True)) for kind, found in rows.items()}
    # Where nothing is dropped, only the rounding is left, and the eigenvalues do not know of it.
    lossy = [row for found in rows.values() for row in found if row["predicted PSNR"] < 60]
    if lossy:
        gap = max(abs(row["PSNR"] - row["predicted PSNR"]) for row in lossy)
        result.add_check(
            tr("The dropped eigenvalues predict the PSNR of the stored images."),
            tr("The largest difference is {gap:.3f} dB.", gap=gap),
            gap < 0.1,
            tr("It must be under 0.1 dB."),
        )
    faces, digits = rows.values()
    result.headline = tr(
        "The 80% rule keeps {faces} components of the faces and {digits} of the digits.",
        faces=faces[0]["ℓ"],
        digits=digits[0]["ℓ"],
    )
    result.interpret(
        "In the last figure, only what lies to the left of the dotted line saves any space. Each "
        "component costs as many numbers as a whole image, however few images there are, so it "
        "takes many images to pay for the basis."
    )
    return result


def _at_the_students_count(context: Context, both: dict[str, SplitData]) -> list[dict[str, Any]]:
    if context.settings.n_components is None:
        return []
    counts = [(data, context.components_up_to(1, data.rank)) for data in both.values()]
    return [_compress(d, {d.pca.explained_variance_ratio_[:n].sum(): n})[0] for d, n in counts]


def _bytes(data: SplitData, count: Any) -> Any:
    images, pixels = data.train.matrix.shape
    return STORED.itemsize * (images * count + count * pixels + pixels)


def _predicted_psnr(data: SplitData) -> np.ndarray:
    """For each ℓ from 1 to the rank."""
    squares = data.pca.singular_values_**2
    dropped = np.append(np.cumsum(squares[::-1])[::-1][1:], 0)
    return psnr(dropped / data.train.matrix.size, white=255)


def _compress(data: SplitData, counts: dict[float, int]) -> list[dict[str, Any]]:
    """Really round to the stored type, decode, and measure, with the ℓ for each share."""
    X, most = data.train.matrix, max(counts.values())

    def stored(array: np.ndarray) -> np.ndarray:
        return array.astype(STORED).astype(np.float32)

    basis, mean = stored(data.pca.components_[:most]), stored(data.pca.mean_ / 255)
    errors = dict.fromkeys(sorted(counts.values()), 0.0)
    for rows in row_blocks(X):
        kept, gaps = stored(data.scores(X[rows], most) / 255), mean - X[rows] / np.float32(255)
        for done, count in pairwise([0, *errors]):
            gaps += kept[:, done:count] @ basis[done:count]
            errors[count] += squared_lengths(gaps).sum(dtype=float)
    return [
        {
            translatable("data"): data.name,
            translatable("variance"): share,
            "ℓ": count,
            translatable("bytes"): _bytes(data, count),
            translatable("of the original"): _bytes(data, count) / X.size,
            translatable("basis share"): STORED.itemsize * basis[:count].size / _bytes(data, count),
            "PSNR": float(psnr(errors[count] / X.size)),
            translatable("predicted PSNR"): _predicted_psnr(data)[count - 1],
        }
        for share, count in counts.items()
    ]


def _add_spectra(result: Result, both: dict[str, SplitData]) -> None:
    def draw() -> Figure:
        figure, axes = panels(4, height=2.3)
        for left, right, (kind, data) in zip(axes[::2], axes[1::2], both.items(), strict=True):
            figures.scree(data.pca.explained_variance_[:SCREE_LENGTH], ax=left)
            figures.cumulative_variance(data.pca.explained_variance_ratio_, MARKS, ax=right)
            left.set_title(tr("{kind}: scree plot", kind=kind))
            right.set_title(tr("{kind}: cumulative variance", kind=kind))
        return figure

    result.add_figure(
        "spectra",
        draw,
        tr("The first eigenvalues, and the running share of the variance."),
        tr("For faces and for digits, a steeply falling curve and a curve that rises to 100%."),
    )


def _add_rules(result: Result, both: dict[str, SplitData], rng: np.random.Generator) -> None:
    count, width = PLANTED_SHAPE
    result.explain(
        "Two other rules ask which components stand out from noise. The Gavish–Donoho threshold "
        "takes the median eigenvalue for noise, and keeps what lies far enough above it. Parallel "
        "analysis keeps a component while it exceeds the same one in random data with independent "
        "columns. Two made-up tables of {count} rows and {width} columns test them: one is noise, "
        "and the other adds a signal of rank {planted_rank} to it.",
        count=count,
        width=width,
        planted_rank=PLANTED_RANK,
    )
    noise = rng.standard_normal(PLANTED_SHAPE)
    signal = rng.standard_normal((count, PLANTED_RANK)) @ rng.standard_normal((PLANTED_RANK, width))
    with_signal = translatable("rank {planted_rank} plus noise", planted_rank=PLANTED_RANK)
    tables = {translatable("pure noise"): noise, with_signal: noise + signal / 3}
    chosen = {kind: _by_each_rule(data.pca) for kind, data in both.items()}
    chosen |= {name: _by_each_rule(PCA().fit(X)) for name, X in tables.items()}
    names = translatable("80% of the variance"), "Gavish–Donoho", translatable("parallel analysis")
    rows = [(name, *counts) for name, counts in chosen.items()]
    columns = by_column((translatable("data"), *names), rows)
    result.add_table("rules", tr("The ℓ that each rule keeps."), columns)
    keys = ("variance", "gavish_donoho", "parallel_analysis")
    result.numbers["rules"] = {name: dict(zip(keys, counts, strict=True)) for name, *counts in rows}
    empty, planted = (chosen[name] for name in tables)
    result.add_check(
        tr("Gavish–Donoho and parallel analysis find a planted rank, and nothing in pure noise."),
        tr(
            "They keep {a[1]} and {a[2]} with signal, and {b[1]} and {b[2]} without.",
            a=planted,
            b=empty,
        ),
        (planted[1:], empty[1:]) == ((PLANTED_RANK, PLANTED_RANK), (0, 0)),
        tr("Both must keep exactly {planted_rank} and 0.", planted_rank=PLANTED_RANK),
    )
    result.interpret(
        "In the scree plots, try to find an elbow. Where the eigenvalues fall smoothly there is "
        "none, and the rules in the table disagree. The last two assume a few strong components "
        "above even noise, which the made-up tables have and images do not."
    )


def _by_each_rule(pca: PCA) -> tuple[int, int, int]:
    values, count = pca.explained_variance_, pca.n_samples_
    column_variances = values @ pca.components_**2
    return (
        count_for_fraction(pca.explained_variance_ratio_, MARKS[0]),
        gavish_donoho(values, count, pca.n_features_in_),
        parallel_analysis(values, count, column_variances),
    )


def _add_compression(
    result: Result,
    both: dict[str, SplitData],
    rows: dict[str, list[dict[str, Any]]],
    more_rows: list[dict[str, Any]],
) -> None:
    def draw() -> Axes:
        ax = blank()
        for (kind, data), dashes in zip(both.items(), DASHES, strict=False):
            counts = np.arange(1, rows[kind][-1]["ℓ"] + 1)
            sizes = _bytes(data, counts) / data.train.matrix.size
            ax.plot(sizes, _predicted_psnr(data)[counts - 1], ls=dashes, label=translated(kind))
        ax.axvline(1, color=GREY, ls=":", lw=1, label=tr("the original size"))
        for at, marker in enumerate("osD"):
            places = [(found[at]["of the original"], found[at]["PSNR"]) for found in rows.values()]
            label = tr("FVE {share:.0%}", share=MARKS[at])
            ax.plot(*np.transpose(places), marker, color=BLACK, mfc="white", ms=5, label=label)
        ax.set(xlabel=tr("bytes stored ÷ bytes of the original"), ylabel="PSNR (dB)")
        logarithmic(ax, "x")
        ax.grid(True)
        ax.legend()
        return ax

    result.add_figure(
        "compression",
        draw,
        tr("Quality against size. Lines follow from the eigenvalues, and points are measured."),
        tr("Two rising curves, each with marks at 80, 95 and 99% of the variance."),
    )
    flat = [row for found in rows.values() for row in found] + more_rows
    formats = dict.fromkeys(("variance", "of the original", "basis share"), ".0%")
    formats |= dict.fromkeys(("PSNR", "predicted PSNR"), ".2f")
    columns = {key: [row[key] for row in flat] for key in flat[0]}
    result.add_table("compression", tr("What is stored, and how good it is."), columns, formats)
