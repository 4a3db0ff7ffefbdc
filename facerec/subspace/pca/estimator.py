"""Principal component analysis: centre, decompose, sort, project, reconstruct."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from facerec.errors import FacerecError, RankError
from facerec.subspace.blocks import project
from facerec.subspace.pca.centring import Centred, CentredMoments, CentredRows
from facerec.subspace.pca.imputation import Imputation, fit_imputation
from facerec.subspace.pca.moments import Moments
from facerec.subspace.pca.probabilistic import ProbabilisticPCA
from facerec.subspace.pca.rank import check_count, is_count
from facerec.subspace.pca.solvers import (
    SOLVERS,
    Decomposition,
    by_covariance,
    count_above_rounding,
    decompose,
    with_fixed_signs,
)


class PCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Exact principal component analysis.

    With one sample in each row of X (N × D) and μ the mean row, the covariance is
    S = (X − μ)ᵀ(X − μ) / (N − ddof). The rows of W (ℓ × D) are the eigenvectors of S with the
    ℓ largest eigenvalues λ. Then

        encode:  Z = (X − μ) Wᵀ     (N × ℓ)
        decode:  X̂ = Z W + μ        (N × D)

    An eigenvector's sign is arbitrary, so we make its entry of largest magnitude positive.
    Components beyond the rank of the data are only rounding errors, and are never returned.

    Parameters
    ----------
    n_components : int, float or None, default None
        An int is the number of components, ℓ. It is an error if it exceeds the rank. A float in
        (0, 1] keeps the fewest components that explain this fraction of the variance. None keeps
        all components up to the rank.
    solver : {"auto", "covariance", "gram", "svd"}, default "auto"
        What is decomposed: the D × D covariance matrix, the N × N Gram matrix, or the centred data
        itself. All give the same answer, but only the SVD is precise for very small eigenvalues.
        "auto" takes the smaller matrix, and the SVD where it is needed.
    scale : bool, default False
        Divide each column by its standard deviation first. A constant column is left as it is.
    whiten : bool, default False
        Divide each score by √λ, so that it has variance 1.
    ddof : {0, 1}, default 1
        Variances are divided by N − ddof.
    missing : {"error", "impute"}, default "error"
        What a NaN means in `fit` and `transform`. With "impute" it is a gap, which is first filled
        from the other values in its row. See `fill`.

    Attributes
    ----------
    components_ : ndarray of shape (ℓ, D)
        The matrix W, with one component in each row.
    explained_variance_ : ndarray of shape (ℓ,)
        The eigenvalues λ, largest first.
    explained_variance_ratio_ : ndarray of shape (ℓ,)
        Each eigenvalue divided by the total variance.
    singular_values_ : ndarray of shape (ℓ,)
        The singular values of the centred data, √((N − ddof) λ).
    mean_ : ndarray of shape (D,)
        The mean row μ.
    scale_ : ndarray of shape (D,)
        What each column is divided by. Without `scale`, it is all ones.
    total_variance_ : float
        The sum of all the eigenvalues, which is the trace of S.
    n_components_, n_samples_, n_features_in_ : int
        The numbers ℓ, N and D.
    solver_ : str
        The solver that was used.
    imputation_rank_ : int or None
        With missing="impute", the number of components that fill the gaps best, as found by
        cross-validation. It is independent of ℓ.

    Examples
    --------
    >>> from facerec import PCA
    >>> X = [[2, 1], [1, 2], [-1, -2], [-2, -1]]
    >>> pca = PCA(n_components=1).fit(X)
    >>> pca.components_.round(3)
    array([[0.707, 0.707]])
    >>> pca.explained_variance_ratio_.round(3)
    array([0.9])
    """

    def __init__(
        self,
        n_components: float | None = None,
        *,
        solver: str = "auto",
        scale: bool = False,
        whiten: bool = False,
        ddof: int = 1,
        missing: str = "error",
    ) -> None:
        self.n_components = n_components
        self.solver = solver
        self.scale = scale
        self.whiten = whiten
        self.ddof = ddof
        self.missing = missing

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Find the principal components of X.

        Parameters
        ----------
        X : array of shape (N, D)
            One sample in each row. There must be at least two rows.
        y : ignored
            It is accepted so that PCA can be a step of a scikit-learn pipeline.

        Returns
        -------
        PCA
            The fitted estimator itself.

        Examples
        --------
        >>> from facerec import PCA
        >>> PCA().fit([[2, 1], [1, 2], [-1, -2], [-2, -1]]).explained_variance_.round(3)
        array([6.   , 0.667])
        """
        self._check_settings()
        data = self._validated(X, ensure_min_samples=2)
        imputation = fit_imputation(data) if self.missing == "impute" else None
        if imputation and _has_gaps(data):
            data = imputation.filled(data)

        A = CentredRows(data)  # 1. centre: A = X − μ
        if self.scale:
            A.standardise(self.ddof)
        found = decompose(A, self.n_components, self.solver)  # 2. decompose AᵀA, and 3. sort
        return self._keep(A, found, imputation)  # 4. keep ℓ

    def _keep(self, A: Centred, found: Decomposition, imputation: Imputation | None = None) -> Self:
        count = count_above_rounding(A, found)
        if is_count(self.n_components) and self.n_components > count:
            raise RankError(int(self.n_components), count)
        self.mean_, self.scale_ = A.mean, A.scale
        self.components_ = with_fixed_signs(found.axes[:count])
        self.singular_values_ = np.sqrt(found.values[:count])
        self.explained_variance_ = found.values[:count] / (A.count - self.ddof)
        self.total_variance_ = float(found.total / (A.count - self.ddof))
        self.explained_variance_ratio_ = self.explained_variance_ / self.total_variance_
        self.n_components_, self.n_samples_, self.n_features_in_ = count, A.count, A.width
        self.solver_ = found.solver
        self._imputation = imputation
        self.imputation_rank_ = len(imputation.model.axes) if imputation else None
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Encode rows as their scores, Z = (X − μ) Wᵀ.

        Parameters
        ----------
        X : array of shape (M, D)
            One sample in each row.

        Returns
        -------
        ndarray of shape (M, ℓ)
            The scores, as float64.

        Examples
        --------
        >>> from facerec import PCA
        >>> pca = PCA(1).fit([[2, 1], [1, 2], [-1, -2], [-2, -1]])
        >>> pca.transform([[2, 1]]).round(3)
        array([[2.121]])
        """
        check_is_fitted(self)
        data = self._validated(X, reset=False)
        if self.missing == "impute" and _has_gaps(data):
            data = gap_model(self).filled(data)
        scores = project(data, self.mean_, self.components_ / self.scale_)
        if self.whiten:
            scores /= np.sqrt(self.explained_variance_)
        return scores

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """Decode scores into rows, X̂ = Z W + μ.

        Parameters
        ----------
        X : array of shape (M, k)
            The scores Z. If k is less than ℓ, only the first k components are used.

        Returns
        -------
        ndarray of shape (M, D)
            The reconstructed rows.

        Examples
        --------
        >>> from facerec import PCA
        >>> pca = PCA(1).fit([[2, 1], [1, 2], [-1, -2], [-2, -1]])
        >>> pca.inverse_transform(pca.transform([[2, 1]])).round(3)
        array([[1.5, 1.5]])
        """
        check_is_fitted(self)
        scores = check_array(X, dtype=np.float64, ensure_min_features=0)
        count = scores.shape[1]
        if count > self.n_components_:
            raise FacerecError(f"got {count} scores a row, for {self.n_components_} components")
        if self.whiten:
            scores = scores * np.sqrt(self.explained_variance_[:count])
        decoded = scores @ (self.components_[:count] * self.scale_)
        decoded += self.mean_
        return decoded

    def fit_moments(self, moments: Moments) -> Self:
        """Find the components from a sum of `Moments`, as `fit` would from the rows themselves.

        This always decomposes the covariance matrix, because the other solvers need the rows.

        Parameters
        ----------
        moments : Moments
            The moments of at least two rows.

        Returns
        -------
        PCA
            The fitted estimator itself.

        Examples
        --------
        >>> from facerec import PCA, Moments
        >>> batches = [[[2, 1], [1, 2]], [[-1, -2], [-2, -1]]]
        >>> moments = sum(Moments.of(batch) for batch in batches)
        >>> PCA().fit_moments(moments).explained_variance_.round(3)
        array([6.   , 0.667])
        """
        self._check_settings()
        if not isinstance(moments, Moments):
            raise FacerecError(f"got {type(moments).__name__}; give Moments, or call fit")
        if moments.count < 2:
            raise FacerecError("the moments are of one row, and PCA needs at least two")
        if self.solver not in ("auto", "covariance"):
            raise FacerecError(f'the solver {self.solver!r} needs the rows; give "covariance"')
        if hasattr(self, "feature_names_in_"):  # from an earlier fit
            del self.feature_names_in_
        A = CentredMoments(moments)
        if self.scale:
            A.standardise(self.ddof)
        return self._keep(A, by_covariance(A, self.n_components))

    def fill(self, X: ArrayLike) -> np.ndarray:
        """Replace each NaN by its expected value, given the other values in its row.

        With missing="impute", this uses the model that `fit` chose by cross-validation. Otherwise
        it uses the ℓ components of this PCA.

        Parameters
        ----------
        X : array of shape (M, D)
            Rows with gaps. They may be the training rows, or new ones.

        Returns
        -------
        ndarray of shape (M, D)
            A completed copy of X, as float64. The values that were given are unchanged.

        Examples
        --------
        >>> from math import nan
        >>> from facerec import PCA
        >>> X = [[x, 2 * x] for x in range(20)] + [[7, nan]]
        >>> PCA(missing="impute").fit(X).fill([[7, nan], [nan, 30]]).round(1)
        array([[ 7., 14.],
               [15., 30.]])
        """
        check_is_fitted(self)
        return gap_model(self).filled(self._validated(X, reset=False, may_have_gaps=True))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "impute"
        return tags

    def _validated(self, X: ArrayLike, may_have_gaps: bool = False, **checks: Any) -> np.ndarray:
        data = validate_data(self, X, dtype="numeric", ensure_all_finite="allow-nan", **checks)
        if self.missing == "error" and not may_have_gaps and _has_gaps(data):
            raise FacerecError('X contains NaN; use PCA(missing="impute") to fill the gaps')
        return data

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _check_settings(self) -> None:
        check_count(self.n_components)
        if self.solver not in (solvers := ("auto", *SOLVERS)):
            raise FacerecError(f"the solver is {self.solver!r}; choose from {', '.join(solvers)}")
        if self.missing not in ("error", "impute"):
            raise FacerecError(f'missing is {self.missing!r}; give "error" or "impute"')
        if self.ddof not in (0, 1):
            raise FacerecError(f"ddof is {self.ddof!r}; give 1 to divide by N − 1, or 0 for N")


def own_model(pca: PCA, count: int | None = None) -> Imputation:
    """A fitted PCA, or its first `count` components, as a probabilistic model."""
    axes, variances = pca.components_[:count], pca.explained_variance_[:count]
    model = ProbabilisticPCA.with_total(
        np.zeros(len(pca.mean_)), axes, variances, pca.total_variance_
    )
    return Imputation(pca.mean_, pca.scale_, model, 0.0)


def gap_model(pca: PCA) -> Imputation:
    return pca._imputation or own_model(pca)


def _has_gaps(X: np.ndarray) -> bool:
    return X.dtype.kind == "f" and bool(np.isnan(X.min()))


def plain_pca(*arguments: Any, **settings: Any) -> PCA:
    """A PCA whose scores are an array, even if the user has asked scikit-learn for DataFrames."""
    return PCA(*arguments, **settings).set_output(transform="default")


def from_decomposition(A: Centred, found: Decomposition, n_components: float | None) -> PCA:
    """A fitted PCA, from a decomposition that was made elsewhere."""
    return plain_pca(n_components)._keep(A, found)


def fit_up_to(X: np.ndarray, n_components: float) -> PCA:
    """A PCA with this many components, or as many as the rank allows."""
    try:
        return plain_pca(min(n_components, len(X) - 1, X.shape[1])).fit(X)
    except RankError as error:
        return plain_pca(error.rank).fit(X)
