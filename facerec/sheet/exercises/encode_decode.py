"""Encode and decode: four points by hand, and then the theorems on real data."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from facerec.figures.canvas import blank, panels
from facerec.figures.style import BLACK, BLUE, GREY, VERMILION
from facerec.report.result import Result
from facerec.sheet.common import check_equal
from facerec.sheet.context import Context
from facerec.subspace.pca.estimator import PCA
from facerec.translation import tr, translatable, translated

POINTS = np.array([[2.0, 1], [1, 2], [-1, -2], [-2, -1]])
SAMPLE, COMPONENTS, RIVALS, NUDGE = 5000, 20, 100, 0.2
# The report prints this program, and checks it by running it.
PROGRAM = f"""\
import numpy as np

X = np.array({POINTS.astype(int).tolist()})
mu = X.mean(axis=0)
S = (X - mu).T @ (X - mu) / len(X)
variances, vectors = np.linalg.eigh(S)  # {{order}}
W = vectors.T[::-1][:1]  # {{kept}}

def phi(x):  # {{encoder}}
    return W @ (x - mu)

def psi(z):  # {{decoder}}
    return mu + W.T @ z"""


def run(context: Context) -> Result:
    question = tr("What is lost when a point is encoded in ℓ numbers and decoded again?")
    result = Result("encode-decode", tr("Encode and decode"), question)
    result.add_text(
        tr(
            "Take N points x with the mean μ and the covariance matrix S. The eigenvectors of S "
            "are the components w, and its eigenvalues λ are the variances along them. The first "
            "ℓ components are the rows of W. The encoder φ turns a point into ℓ scores z, and the "
            "decoder ψ turns those back into a point. What is lost is the sum of the dropped "
            "eigenvalues:"
        )
    )
    result.add_formula(
        r"z = \varphi(x) = W(x - \mu) \qquad \hat{x} = \psi(z) = \mu + W^{\top} z \qquad "
        r"\frac{1}{N} \sum_n \Vert x_n - \hat{x}_n \Vert^2 = \sum_{k > \ell} \lambda_k",
        tr(
            "encode with W, decode with W transposed; the mean squared error is the sum of the "
            "dropped eigenvalues"
        ),
    )
    result.add_text(
        tr("Variances are divided by N here, so that they match the mean squared error.")
    )
    _four_points(result)
    _in_code(result)
    _real_data(result, context)
    return result


def _error(X: np.ndarray, decoded: np.ndarray) -> float:
    return float(np.sum((X - decoded) ** 2) / len(X))


def _pair(vector: np.ndarray) -> str:
    x, y = vector.round(9)
    signs = ["−" * int(value < 0) for value in (x, y)]
    return translatable("({signs[0]}{x:.3g}, {signs[1]}{y:.3g})", signs=signs, x=abs(x), y=abs(y))


def _four_points(result: Result) -> None:
    pca = PCA(ddof=0).fit(POINTS)
    covariance, values = np.cov(POINTS.T, ddof=0), pca.explained_variance_
    scores = pca.transform(POINTS)[:, :1]
    decoded, one_coordinate = pca.inverse_transform(scores), POINTS * [1, 0]
    error, plain_error = _error(POINTS, decoded), _error(POINTS, one_coordinate)
    share = pca.explained_variance_ratio_[0]

    result.add_heading(tr("Four points, step by step"))
    steps = {
        translatable("1. Centre"): translatable(
            "The mean is {mean}, so the points stay as they are.", mean=_pair(pca.mean_)
        ),
        translatable("2. Covariance"): translatable(
            "S has the rows {first_row} and {second_row}.",
            first_row=_pair(covariance[0]),
            second_row=_pair(covariance[1]),
        ),
        translatable("3. Eigenvalues"): translatable(
            "det(S − λI) = 0 gives λ₁ = {first_value:.3g} and λ₂ = {second_value:.3g}.",
            first_value=values[0],
            second_value=values[1],
        ),
        translatable("4. Eigenvectors"): translatable(
            "w₁ = {first_component} and w₂ = {second_component}.",
            first_component=_pair(pca.components_[0]),
            second_component=_pair(pca.components_[1]),
        ),
        translatable("5. Keep ℓ=1"): translatable(
            "That explains {first_value:.3g} of {total:.3g}, or {share:.0%}.",
            first_value=values[0],
            total=values.sum(),
            share=share,
        ),
    }
    columns = {translatable("step"): list(steps), translatable("result"): list(steps.values())}
    result.add_table("steps", tr("Fitting."), columns)
    points = {
        "x": list(map(_pair, POINTS)),
        "z = w₁ᵀx": scores[:, 0],
        translatable("decoded, z·w₁"): list(map(_pair, decoded)),
        translatable("squared error"): np.sum((POINTS - decoded) ** 2, axis=1),
        translatable("keeping x₁ only"): np.sum((POINTS - one_coordinate) ** 2, axis=1),
    }
    result.add_table("four-points", tr("Encoding and decoding."), points, ".3g")

    def draw() -> Figure:
        figure, axes = panels(2, height=2.7, narrowest=1.5, sharey=True)
        views = [("PC1", decoded, error), ("x₁", one_coordinate, plain_error)]
        for ax, (name, feet, loss) in zip(axes, views, strict=True):
            ax.axline((0, 0), tuple(feet[0]), color=BLACK, lw=1, label=tr("the line that is kept"))
            ax.plot(
                *np.transpose([POINTS, feet], (2, 0, 1)),
                color=GREY,
                ls="--",
                lw=1,
                label=tr("error"),
            )
            ax.plot(*POINTS.T, "o", color=BLUE, ms=6, label=tr("point"))
            ax.plot(*feet.T, "s", color=VERMILION, ms=5, label=tr("decoded"))
            ax.set(
                title=tr("Keeping {name}: error {loss:.3g}", name=name, loss=loss),
                xlabel="x₁",
                aspect="equal",
            )
            ax.set(xlim=(-2.6, 2.6), ylim=(-2.6, 2.6))
            ax.legend()
        axes[0].set_ylabel("x₂")
        return figure

    result.add_figure(
        "four-points",
        draw,
        tr("Each point is encoded in one number: its score on PC1, or its first coordinate."),
        tr("Four points lie close to the diagonal, and far from the horizontal axis."),
    )
    result.numbers["four_points"] = {
        "eigenvalues": values,
        "explained": share,
        "error": error,
        "error_keeping_one_coordinate": plain_error,
    }
    result.headline = tr(
        "On four points, one component explains {share:.0%} and leaves an error of {error:.3g}, "
        "against {plain_error:.3g} for one coordinate.",
        share=share,
        error=error,
        plain_error=plain_error,
    )
    result.reading.append(result.headline)
    check_equal(
        result, tr("The four points' error is the dropped eigenvalue."), abs(error - values[1])
    )


def _in_code(result: Result) -> None:
    result.add_text(tr("The same steps take a few lines of Python. Try psi(phi(X[0]))."))
    program = PROGRAM.format(
        order=tr("smallest first"),
        kept=tr("keep one component"),
        encoder=tr("the encoder"),
        decoder=tr("the decoder"),
    )
    result.add_code(program)
    names: dict[str, Any] = {}
    exec(program, names)
    pca = PCA(1).fit(POINTS)
    decoded = [names["psi"](names["phi"](point)) for point in POINTS]
    gap = np.abs(decoded - pca.inverse_transform(pca.transform(POINTS))).max()
    check_equal(result, tr("The program decodes the points as facerec.PCA does."), gap)


def _real_data(result: Result, context: Context) -> None:
    X = context.sample(context.digits.train, SAMPLE, "encode-decode").matrix / 255
    pca = PCA(ddof=0).fit(X)
    scores, values, total = pca.transform(X), pca.explained_variance_, pca.total_variance_
    count = context.components_up_to(COMPONENTS, max(1, len(values) - 1))
    result.add_heading(tr("The same on real data"))
    result.add_text(
        tr(
            "The data is {count:,} training images of {name}, with pixels in [0, 1]. In the "
            "checks, differences of variances are relative to the total variance.",
            count=len(X),
            name=context.digits.name,
        )
    )
    counts = np.unique(np.geomspace(1, len(values), 12).round().astype(int))
    measured = np.array([_error(X, pca.inverse_transform(scores[:, :n])) for n in counts])
    dropped = np.array([values[n:].sum() for n in counts])
    columns = {
        "ℓ": counts,
        translatable("mean squared error"): measured,
        translatable("dropped eigenvalues"): dropped,
    }
    result.add_table("errors", tr("The error, measured and predicted."), columns, ".6f")

    centred = X - X.mean(axis=0)
    covariance = centred.T @ centred / len(X)
    between_scores = scores.T @ scores / len(X)
    by_covariance, vectors = np.linalg.eigh(covariance)
    # The triangle of a QR decomposition has the same singular values and right vectors.
    _, singular_values, right = np.linalg.svd(np.linalg.qr(centred, "r"), full_matrices=False)
    by_svd = singular_values**2 / len(X)
    first, second = vectors.T[::-1][: min(count, COMPONENTS)], right[: min(count, COMPONENTS)]
    gaps = {
        tr("The mean squared error is the sum of the dropped eigenvalues."): (measured - dropped)
        / total,
        tr("With all the components, every pixel comes back."): X - pca.inverse_transform(scores),
        tr("The scores keep the total variance."): (scores.var(0).sum() - X.var(0).sum()) / total,
        tr("The scores are uncorrelated."): np.triu(between_scores, 1) / total,
        tr("The covariance and the SVD give the same eigenvalues."): (
            by_covariance[::-1][: len(by_svd)] - by_svd
        )
        / total,
        tr(
            "They give the same first {first_count} components, up to sign.", first_count=len(first)
        ): (first - second * np.sign(np.sum(first * second, axis=1, keepdims=True))),
    }
    for claim, gap in gaps.items():
        check_equal(result, claim, float(np.max(np.abs(gap))))
    _rival_bases(result, covariance, pca.components_[:count], context.rng("rival bases"))


def _rival_bases(
    result: Result, covariance: np.ndarray, components: np.ndarray, rng: np.random.Generator
) -> None:
    def error_of(directions: np.ndarray) -> float:
        basis = np.linalg.qr(directions.T)[0]
        return float(np.trace(covariance) - np.sum(basis * (covariance @ basis)))

    count, pixels = components.shape
    noise = rng.standard_normal((RIVALS, count, pixels)) / np.sqrt(pixels)
    errors = {
        "PCA": [error_of(components)],
        translatable("PCA, nudged"): [error_of(components + NUDGE * nudge) for nudge in noise],
        translatable("random"): [error_of(directions) for directions in noise],
    }

    def draw() -> Axes:
        ax = blank(1.8)
        for row, found in enumerate(errors.values()):
            ax.plot(found, [row] * len(found), "|", ms=14)
        ax.set_yticks(range(len(errors)), list(map(translated, errors)))
        ax.set(
            xlabel=tr("mean squared error with ℓ={count}", count=count),
            xlim=(0, None),
            ylim=(-0.6, 2.6),
        )
        return ax

    own, nudged, random = (min(found) for found in errors.values())
    result.add_figure(
        "bases",
        draw,
        tr(
            "PCA's basis against {rivals} orthonormal bases close to it, and {rivals} random ones.",
            rivals=RIVALS,
        ),
        tr(
            "Marks on a line: PCA at {own:.1f}, nudged bases from {nudged:.1f}, random ones from "
            "{random:.1f}.",
            own=own,
            nudged=nudged,
            random=random,
        ),
    )
    measured = tr(
        "PCA leaves {own:.2f}, the best nudged basis {nudged:.2f}, and the best random one "
        "{random:.2f}.",
        own=own,
        nudged=nudged,
        random=random,
    )
    result.add_check(
        tr("No other orthonormal basis does better."),
        measured,
        own <= min(nudged, random),
        tr("None of the other bases may have a lower error."),
    )
    result.numbers["bases"] = {
        "n_components": count,
        "pca": own,
        "nudged": nudged,
        "random": random,
    }
    result.reading.append(
        tr(
            "On real images the error at ℓ={count} depends on the basis. {measured}",
            count=count,
            measured=measured,
        )
    )
