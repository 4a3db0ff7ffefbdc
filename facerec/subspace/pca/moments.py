"""The count, mean and scatter of rows: all that PCA needs, in a form that adds up."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from facerec.errors import FacerecError
from facerec.parallel import on_all_cores
from facerec.subspace.blocks import BLOCK_VALUES, products_of, row_blocks

MID_GREY = 128
# After subtracting 128, a product of two pixels is at most 2¹⁴. A sum of 2¹⁰ such products is
# therefore at most 2²⁴, which float32 still holds exactly.
EXACT_FLOAT32_TERMS = 1024


@dataclass(frozen=True, eq=False, repr=False)
class Moments:
    """The count, mean and scatter matrix of some rows, which is all that PCA needs of them.

    Make one with `Moments.of`. The sum `Moments.of(A) + Moments.of(B)` holds the moments of the
    rows of A and B together, and `PCA.fit_moments` fits a PCA from it. So the rows never have to
    be in memory at the same time. For uint8 data the sum is exact, in any order. For other types
    it is correct up to rounding.

    Attributes
    ----------
    count : int
        The number of rows, N.
    mean : ndarray of shape (D,)
        The mean row.
    scatter : ndarray of shape (D, D)
        Σ (x − mean)(x − mean)ᵀ over the rows x. Divided by N − 1, it is the covariance matrix.

    Examples
    --------
    >>> from facerec import Moments
    >>> moments = Moments.of([[2, 1], [1, 2]]) + Moments.of([[-1, -2], [-2, -1]])
    >>> moments.count
    4
    >>> moments.scatter
    array([[10.,  8.],
           [ 8., 10.]])
    """

    count: int
    _origin: np.ndarray  # (D,): near the mean, to keep digits; or zero, if the sums are exact
    _sums: np.ndarray  # Σ(x − origin)
    _products: np.ndarray  # Σ(x − origin)(x − origin)ᵀ
    precision: float  # the relative rounding error of the values in the rows

    @classmethod
    def of(cls, X: ArrayLike) -> "Moments":
        """Compute the moments of some rows.

        Parameters
        ----------
        X : array of shape (N, D)
            One sample in each row.

        Returns
        -------
        Moments

        Examples
        --------
        >>> from facerec import Moments
        >>> Moments.of([[1, 10], [3, 30]]).mean
        array([ 2., 20.])
        """
        rows = np.asarray(X)
        if rows.ndim != 2 or not rows.size or rows.dtype.kind not in "buif":
            raise FacerecError(f"got {rows.dtype} of shape {rows.shape}; give N × D numbers")
        if holds_pixels(rows):
            origin, totals = np.zeros(rows.shape[1]), pixel_totals(rows)
        else:
            with np.errstate(invalid="ignore", over="ignore"):
                origin, rounding = column_means(rows)
            if not np.isfinite(origin).all():
                raise FacerecError("the rows hold NaN or infinity")
            step = max(512, BLOCK_VALUES // rows.shape[1])
            products = products_of(lambda part: rows[part] - origin, rows.shape, step)
            totals = len(rows) * np.asarray(rounding), products
        return cls(len(rows), origin, *totals, precision_of(rows.dtype))

    @property
    def mean(self) -> np.ndarray:
        """The mean row, of shape (D,)."""
        return self._origin + self._sums / self.count

    @property
    def scatter(self) -> np.ndarray:
        """The scatter matrix Σ (x − mean)(x − mean)ᵀ, of shape (D, D)."""
        # First move the origin by whole numbers, which is exact for pixels. The remaining step to
        # the mean is so small that subtracting it loses no digits.
        rest, products = self._about(self._origin + np.rint(self._sums / self.count))
        for rows in row_blocks(products):
            products[rows] -= np.outer(rest[rows], rest) / self.count
        return products

    def __add__(self, other: "Moments") -> "Moments":
        if not isinstance(other, Moments):
            return NotImplemented
        if len(other._origin) != len(self._origin):
            raise FacerecError(
                f"cannot add the moments of {len(self._origin)} and {len(other._origin)} columns"
            )
        count, origin = self.count + other.count, self._origin
        if np.array_equal(origin, other._origin):
            sums, products = self._sums + other._sums, self._products + other._products
        else:
            origin = self.mean + (other.mean - self.mean) * (other.count / count)
            (sums, products), (more_sums, more_products) = self._about(origin), other._about(origin)
            sums += more_sums
            products += more_products
        return Moments(count, origin, sums, products, max(self.precision, other.precision))

    def __radd__(self, other: int) -> "Moments":
        """Let the built-in `sum` work, which starts from 0."""
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def __repr__(self) -> str:
        return f"<Moments of {self.count:,} rows of {len(self._origin):,} columns>"

    def _about(self, origin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The sums and products that another origin would have given."""
        step = self._origin - origin
        sums = self._sums + self.count * step
        products = np.column_stack([step, sums]) @ np.vstack([self._sums, step])
        products += self._products
        return sums, products


def precision_of(dtype: np.dtype) -> float:
    """The relative rounding error of the input. For integers it is that of float64."""
    return float(np.finfo(dtype if dtype.kind == "f" else np.float64).eps)


def column_means(X: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """The column means and their rounding errors. For pixels the errors are negligible: None."""
    if X.dtype == np.uint8:
        return X.sum(axis=0, dtype=np.min_scalar_type(255 * len(X))) / len(X), None
    # Summing differences from one row keeps a large offset out of the rounding.
    origin = X[0].astype(np.float64)
    shift = sum(on_all_cores(lambda rows: (X[rows] - origin).sum(axis=0), row_blocks(X))) / len(X)
    mean = origin + shift
    return mean, shift - (mean - origin)


def holds_pixels(X: np.ndarray) -> bool:
    """Whether all the values are whole numbers from 0 to 255, whatever their type."""
    with np.errstate(invalid="ignore"):
        return X.dtype == np.uint8 or all(
            np.array_equal(X[rows], X[rows].astype(np.uint8)) for rows in [slice(1), *row_blocks(X)]
        )


def pixel_totals(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sums Σx and the products Σxxᵀ of pixels, without any rounding, from float32 blocks."""
    count, width = X.shape

    def block_of(rows: slice) -> np.ndarray:
        shifted = (X[rows].astype(np.uint8, copy=False) - np.uint8(MID_GREY)).view(np.int8)
        # With a column of ones added, the matrix product gives the sums too.
        block = np.empty_like(shifted, np.float32, shape=(len(shifted), width + 1))
        block[:, :-1], block[:, -1] = shifted, 1
        return block

    both = products_of(block_of, (count, width + 1), EXACT_FLOAT32_TERMS)
    sums, products = both[-1, :-1], both[:-1, :-1]
    # Now we undo the shift by m = 128, with Σ(a + m)(b + m) = Σab + m·Σa + m·Σ(b + m).
    products += MID_GREY * sums[:, np.newaxis]
    sums += MID_GREY * count
    products += MID_GREY * sums
    return sums, products
