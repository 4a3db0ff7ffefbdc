"""Encode and decode: four points by hand, and then the theorems on real data."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from facerec import figures
from facerec.figures.canvas import panels
from facerec.figures.style import BLACK, BLUE
from facerec.report.result import Result
from facerec.sheet.common import check_equal, draw_projection
from facerec.sheet.context import Context
from facerec.subspace.pca.estimator import PCA
from facerec.translation import tr, translatable

POINTS = np.array([[2.0, 1], [1, 2], [-1, -2], [-2, -1]])
SAMPLE, COMPONENTS = 5000, 20
MOST_DRAWN, NUDGE = 100, 10  # the largest ℓ in the figure, and a small turn in degrees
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
    result.explain(
        "Take N points x with the mean μ and the covariance matrix S. The eigenvectors of S are "
        "the components w, and its eigenvalues λ are the variances along them. The first ℓ "
        "components are the rows of W. The encoder φ turns a point into ℓ scores z, and the "
        "decoder ψ turns those back into a point, which is written x with a hat. The "
        "reconstruction error E is the squared distance between the two, averaged over the points "
        "n. It equals the sum of the eigenvalues whose number k is above ℓ:"
    )
    result.add_formula(
        r"z = \varphi(x) = W(x - \mu) \qquad \hat{x} = \psi(z) = \mu + W^{\top} z \qquad "
        r"E = \frac{1}{N} \sum_n \Vert x_n - \hat{x}_n \Vert^2 = \sum_{k > \ell} \lambda_k",
        tr("encode with W, decode with W transposed; E is the sum of the dropped eigenvalues"),
    )
    result.explain("Variances are divided by N here, so that they match the reconstruction error.")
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
    facts = {"values": values, "total": values.sum(), "share": share, "mean": _pair(pca.mean_)}
    facts |= {"S": list(map(_pair, covariance)), "w": list(map(_pair, pca.components_))}
    steps = [
        translatable("The mean is {mean}, so centring leaves the points as they are.", **facts),
        translatable("S has the rows {S[0]} and {S[1]}.", **facts),
        translatable(
            "det(S − λI) = 0 gives λ₁ = {values[0]:.3g} and λ₂ = {values[1]:.3g}.", **facts
        ),
        translatable("The eigenvectors are w₁ = {w[0]} and w₂ = {w[1]}.", **facts),
        translatable(
            "Keeping ℓ=1 explains {values[0]:.3g} of {total:.3g}, or {share:.0%}.", **facts
        ),
    ]
    caption = tr("Fitting. Here det is the determinant, and I is the identity matrix.")
    formats = {translatable("step"): "", translatable("result"): ""}
    result.add_rows("steps", caption, formats, list(enumerate(steps, 1)))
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
            draw_projection(
                ax, POINTS, feet, tr("Keeping {name}: error {loss:.3g}", name=name, loss=loss)
            )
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
    result.interpret(
        "In the first figure, compare the dashed lines of the two panels. Both encode a point in "
        "one number. PC1 runs along the points, so little is left over, while x₁ ignores that the "
        "two coordinates rise and fall together."
    )
    check_equal(
        result, tr("The four points' error is the dropped eigenvalue."), abs(error - values[1])
    )


def _in_code(result: Result) -> None:
    result.explain("The same steps take a few lines of Python. Try psi(phi(X[0])).")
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
    pca = PCA(ddof=0, solver="covariance" if len(X) > X.shape[1] else "auto").fit(X)
    scores, values, total = pca.transform(X), pca.explained_variance_, pca.total_variance_
    count = context.components_up_to(COMPONENTS, max(1, len(values) - 1))
    result.add_heading(tr("The same on real data"))
    result.explain(
        "The data is {count:,} training images of {name}, with pixels in [0, 1]. In the checks, "
        "differences of variances are relative to the total variance.",
        count=len(X),
        name=context.digits.name,
    )
    counts = np.unique(np.geomspace(1, len(values), 12).round().astype(int))
    measured = np.array(
        [_error(X, pca.mean_ + scores[:, :n] @ pca.components_[:n]) for n in counts]
    )
    dropped = np.array([values[n:].sum() for n in counts])
    columns = {
        "ℓ": counts,
        translatable("reconstruction error"): measured,
        translatable("dropped eigenvalues"): dropped,
    }
    result.add_table("errors", tr("The error, measured and predicted."), columns, ".6f")

    centred = X - X.mean(axis=0)
    covariance = centred.T @ centred / len(X)
    between_scores = scores.T @ scores / len(X)
    gaps = {
        tr("E is the sum of the dropped eigenvalues."): (measured - dropped) / total,
        tr("The scores keep the total variance."): (scores.var(0).sum() - X.var(0).sum()) / total,
        tr("The scores are uncorrelated."): np.triu(between_scores, 1) / total,
    }
    for claim, gap in gaps.items():
        check_equal(result, claim, float(np.max(np.abs(gap))))
    # The covariance matrix squares the data, so the tiniest components have only half the digits.
    lost = np.abs(X - pca.inverse_transform(scores)).max()
    check_equal(result, tr("With all the components, every pixel comes back."), lost, 1e-6)
    _rival_bases(result, covariance, pca.components_, count, context.rng("rival bases"))


def _rival_bases(
    result: Result,
    covariance: np.ndarray,
    components: np.ndarray,
    count: int,
    rng: np.random.Generator,
) -> None:
    def errors_of(basis: np.ndarray) -> np.ndarray:
        """For each ℓ, with the first ℓ of these orthonormal rows."""
        return np.trace(covariance) - np.cumsum(np.sum(basis * (basis @ covariance), axis=1))

    def orthonormal(rows: np.ndarray) -> np.ndarray:
        return np.linalg.qr(rows.T)[0].T

    first = components[: max(count, MOST_DRAWN)]
    busiest = np.argsort(-covariance.diagonal(), kind="stable")[: len(first)]
    random = orthonormal(rng.standard_normal(first.shape))
    bases = {
        "PCA": first,
        translatable("pixels of most variance"): np.eye(len(covariance))[busiest],
        translatable("random directions"): random,
    }
    errors = {name: errors_of(basis) for name, basis in bases.items()}
    W = first[:count]
    away = orthonormal(random[:count] - random[:count] @ W.T @ W)  # at right angles to all of W
    angles = np.arange(-90, 91, 2)
    turned = np.array(
        [errors_of(orthonormal(np.cos(a) * W + np.sin(a) * away))[-1] for a in np.radians(angles)]
    )

    def draw() -> Figure:
        figure, (left, right) = panels(2)
        label, counts = tr("reconstruction error"), np.arange(1, len(first) + 1)
        figures.curves(counts, errors, ylabel=label, ax=left).set_title(tr("Three bases"))
        xlabel = tr("turn away from PCA (degrees)")
        figures.curves(angles, {"": turned}, xlabel=xlabel, ylabel=label, ax=right)
        right.lines[0].set_color(BLACK)
        right.plot(0, errors["PCA"][count - 1], "o", color=BLUE, ms=7)
        right.set(title=tr("PCA's basis turned, at ℓ={count}", count=count))
        right.set_xticks(range(-90, 91, 45))
        for ax in (left, right):
            ax.set_ylim(0, 1.05 * np.trace(covariance))
        return figure

    result.add_figure(
        "bases",
        draw,
        tr(
            "The error of three bases whose vectors have length 1 and stand at right angles. In "
            "the second panel, each component is turned towards a random direction, and the dot "
            "marks PCA itself."
        ),
        tr("Three falling curves with PCA's lowest, and a valley with PCA at its bottom."),
    )
    own, pixels, by_chance = (each[count - 1] for each in errors.values())
    at_count = {"pca": own, "pixels": pixels, "random": by_chance}
    result.numbers["bases"] = {
        "n_components": count,
        "nudged": turned[angles == NUDGE].item(),
        **at_count,
    }
    result.add_check(
        tr("At ℓ={count}, no other orthonormal basis does better.", count=count),
        tr("PCA leaves {pca:.2f}, the pixels {pixels:.2f}, and chance {random:.2f}.", **at_count),
        own <= min(*turned, pixels, by_chance) + 1e-9,
        tr("None of the other bases may have a lower error."),
    )
    result.interpret(
        "In the last figure, PCA's curve is the lowest at every ℓ, and turning its basis either "
        "way raises the error. Each component takes the most variance that is left. A single pixel "
        "takes only its own, and a random direction takes about an equal share."
    )
