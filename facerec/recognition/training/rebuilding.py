"""The design matrix of a model whose training images are gone.

Each old image is rebuilt from its scores. PCA of the rebuilt rows, with some left out or some new
ones added, is then nearly the PCA that the images themselves would give. All the rows lie in the
span of a few directions, so they are held as coordinates along those.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from facerec.recognition.calibration import Folds
from facerec.recognition.model import Model
from facerec.recognition.parts import Background
from facerec.recognition.training.design_matrix import Subspace
from facerec.subspace.blocks import project, squared_lengths
from facerec.subspace.pca.chunked import ChunkedPCA, HeldRows
from facerec.subspace.pca.solvers import with_fixed_signs

# See `_lasting_directions`. These make the error of rebuilding forgotten images about that of a
# model that was trained without them, on faces and on digits.
LEAST_SUPPORT = 0.9
PENALTIES = (0, 0.06, 0.12, 0.18, 0.25, 0.37, 0.5, 0.75, 1)
EXTRA_ERROR, MOST_EXTRA_ERROR = 0.6, 3


def rows_with(model: Model, kept: np.ndarray, new: np.ndarray) -> "RebuiltRows":
    """The `kept` training images, and then some `new` rows of features."""
    basis, added, lost = model.components.astype(np.float32), model.scores(new), _lost(model)
    # A new person needs new directions. A few more digits among thousands do not.
    if model.preparation.kind == "faces":
        unexplained = new - model.rebuilt(added)
        directions = np.linalg.qr(unexplained.T)[0].T
        basis = np.vstack([basis, directions])
        added = np.hstack([added, unexplained @ directions.T])
        lost *= kept.sum() / (kept.sum() + len(new))

    def coordinates(scores: np.ndarray) -> np.ndarray:
        return np.pad(scores, [(0, 0), (0, len(basis) - scores.shape[1])])

    rows = np.vstack([coordinates(model.gallery.scores[kept]), added])
    return RebuiltRows(model, rows, model.mean, basis, lost, _background(model, coordinates))


def rows_without(model: Model, forgotten: np.ndarray) -> "RebuiltRows":
    """The other training images, about their own mean, and without the forgotten directions."""
    scores, background = model.gallery.scores, model.gallery.head.background()
    others = np.vstack([scores[~forgotten], *([background.rows] if background else [])])
    centre = others.mean(axis=0, dtype=np.float64)
    covariance = _covariance(others - centre)
    directions = _lasting_directions(model, covariance, scores[forgotten] - centre)
    dropped = np.trace(covariance) - np.trace(directions @ covariance @ directions.T)

    def coordinates(scores: np.ndarray) -> np.ndarray:
        return project(scores, centre, directions).astype(np.float32)

    return RebuiltRows(
        model,
        rows=coordinates(scores[~forgotten]),
        origin=model.rebuilt(centre[np.newaxis])[0],
        basis=directions.astype(np.float32) @ model.components.astype(np.float32),
        lost=_lost(model) + max(0.0, float(dropped)),
        background=_background(model, coordinates),
    )


def _lasting_directions(model: Model, covariance: np.ndarray, forgotten: np.ndarray) -> np.ndarray:
    """The directions in score space that do not owe their place to the `forgotten` scores.

    Training kept no direction with less variance than the last component, so any that falls below
    that among the other images goes. The rest still lean towards the forgotten images, as every
    PCA leans towards its own data. So the variance that the forgotten images have in excess is
    counted against each direction, more and more, until they are rebuilt as poorly as strangers.
    """
    share = len(forgotten) / len(model.gallery.codes)
    excess = share * (_covariance(forgotten) - covariance)
    # Forgetting one person after another must not wear a count of components down to nothing.
    asked = model.choice.n_components if isinstance(model.choice.n_components, int) else 0
    fewest = max(min(asked // 2, 2 * len(model.labels)), model.choice.drop_first + 1)
    lost, goal = _lost(model), None
    for penalty in PENALTIES:
        support, vectors = np.linalg.eigh(covariance - penalty * excess)
        count = np.count_nonzero(support >= LEAST_SUPPORT * model.variances[-1])
        directions = vectors.T[::-1][: max(count, fewest)]
        unexplained = squared_lengths(forgotten) - squared_lengths(forgotten @ directions.T)
        error = lost + unexplained.mean()
        # A model that kept every component does not lean, and needs no penalty.
        goal = goal or error + min(EXTRA_ERROR * error, MOST_EXTRA_ERROR * lost)
        if error >= 0.999 * goal:
            break
    return directions


def _covariance(centred: np.ndarray) -> np.ndarray:
    return centred.T @ centred / len(centred)


def _lost(model: Model) -> float:
    """The variance that the images had outside the components, and that rebuilt rows lack."""
    return max(0.0, model.total_variance - float(model.variances.sum()))


def _background(model: Model, coordinates: Callable[[np.ndarray], np.ndarray]) -> Background | None:
    background = model.gallery.head.background()
    return background and replace(background, rows=coordinates(background.rows))


class RebuiltRows:
    """Coordinates that stand for the features origin + rows · basis."""

    def __init__(
        self,
        model: Model,
        rows: np.ndarray,
        origin: np.ndarray,
        basis: np.ndarray,
        lost: float,
        background: Background | None,
    ) -> None:
        self.background = background  # in the same coordinates
        self._rows, self._basis = rows.astype(np.float32), basis.astype(np.float32, copy=False)
        self._origin, self._lost, self._stored_as = origin, lost, model.components.dtype
        self._last_variance = 0.0  # of the subspace, once it is fitted

    def take(self, indices: np.ndarray) -> np.ndarray:
        return self._rows[indices]

    def append(self, rows: np.ndarray) -> None:
        self._rows = np.vstack([self._rows, rows])

    def subspace(self, wanted: float, *, up_to: bool) -> Subspace:
        """Any count stops at the rank, since forgetting may lower that."""
        pca = ChunkedPCA(HeldRows(self._rows), "exact").fit(self._of_rebuilt(wanted), up_to=True)
        self._last_variance = min(pca.explained_variance_, default=0)
        turned = pca.components_.astype(np.float32) @ self._basis
        components = with_fixed_signs(turned)
        signs = np.sign(np.einsum("ld,ld->l", turned, components))
        return Subspace(
            self._origin + pca.mean_ @ self._basis,
            np.ascontiguousarray(components, self._stored_as),
            pca.explained_variance_,
            pca.total_variance_ + self._lost,
            (project(self._rows, pca.mean_, pca.components_) * signs).astype(np.float32),
        )

    def folds(self, indices: np.ndarray) -> Folds:
        folds = ChunkedPCA(HeldRows(self._rows), "exact").folds(indices, lambda: self.take(indices))
        return _ForgettingFolds(folds, self._of_rebuilt, self._last_variance)

    def _of_rebuilt(self, wanted: float) -> float:
        """A fraction of the images' variance, as a fraction of the rows'. A count stays."""
        if isinstance(wanted, int):
            return min(wanted, self._rows.shape[1])
        left = float(self._rows.var(axis=0, ddof=1).sum())
        return min(1.0, wanted * (left + self._lost) / left) if left else wanted


@dataclass(frozen=True)
class _ForgettingFolds:
    """Each fold drops the directions that only its held rows support, to make strangers of them."""

    folds: Folds
    of_rebuilt: Callable[[float], float]
    least_variance: float

    def scores(self, held: np.ndarray, wanted: float) -> tuple[np.ndarray, np.ndarray]:
        scores, queries = self.folds.scores(held, self.of_rebuilt(wanted))
        count = max(1, np.count_nonzero((scores**2).mean(axis=0) >= self.least_variance))
        return scores[:, :count], queries[:, :count]

    def products(self, held: np.ndarray) -> np.ndarray:
        return self.folds.products(held)
