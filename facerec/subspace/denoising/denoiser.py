"""The estimator that restores images: it checks its input, and settles units and warnings."""

import math
from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from facerec.errors import FacerecError, counted, warn
from facerec.progress import task
from facerec.subspace.blocks import row_blocks
from facerec.subspace.denoising.gaussian import RULES
from facerec.subspace.denoising.gaussian_noise import (
    GaussianNoiseRemover,
    image_fingerprints,
    sample_of,
)
from facerec.subspace.denoising.impulses import without_impulses
from facerec.subspace.denoising.patches import SIDE, Shape, find_shape
from facerec.subspace.denoising.restoration import CleanTexture, Restored, Restorer
from facerec.subspace.pca.imputation import fit_imputation
from facerec.subspace.pca.rank import check_count

METHODS = ("truncate", "shrink", "mixture")
TEXTURE_PIXELS = 2**20
FALSE_ALARMS = 0.001  # by chance, Gaussian noise may look like another kind in this share of images

# Noisy pixels may come as 0..1 where the training pixels were 0..255, or the other way round.
FAR = 3  # pixels this many times the training range away from that range are in other units
LARGEST_UNIT_PIXEL = 8  # even heavy noise leaves the pixels of a 0..1 image below this
# Training pixels count as 0..255 if their largest value lies in this interval.
BYTE_WHITES = (64, 2000)


class Denoiser(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Remove noise and fill holes, using what PCA has learnt from images of the same kind.

    Each image is one row, and NaN marks a missing pixel. The noise may be Gaussian, or salt and
    pepper, or both. The pixels may have any range, and the noise may have been clipped to that
    range. The training images may be noisy themselves. The answer for an image does not depend on
    the other images that are passed with it.

    Parameters
    ----------
    method : {"truncate", "shrink", "mixture"}, default "truncate"
        "truncate" keeps the first ℓ components. "shrink" multiplies each score by λ / (λ + σ²),
        where λ is the variance of its component and σ² that of the noise. "mixture" shrinks in the
        subspaces of many groups of similar images. It is the best method, and the slowest.
    n_components : int, float or str, default "auto"
        The number of components ℓ, a fraction of the variance, or one of the rules
        "gavish-donoho" and "parallel". With "auto", ℓ follows from each image's noise. For a
        mixture, it is the number of components of each group.
    sigma : float, optional
        The standard deviation of the noise before any clipping, in the units of the noisy pixels.
        By default it is estimated for each image.
    image_shape : (int, int), optional
        The height and width of an image. By default they are found from the training images.

    Attributes
    ----------
    n_components_ : int or None
        The ℓ that was chosen, or None for "auto".
    image_shape_ : (int, int) or None
        The height and width, or None if the rows are not pictures of at least 8 × 8 pixels.
    pixel_range_ : (float, float)
        The limits to which answers are clipped. A missing limit is infinite.
    training_sigma_ : float
        The noise that was found in the training images, or 0 if they are clean.

    Examples
    --------
    >>> import numpy as np
    >>> import facerec
    >>> digits = facerec.load_dataset("mnist:test").matrix / 255
    >>> clean = digits[:10]
    >>> noisy = clean + np.random.default_rng(0).normal(0, 0.5, clean.shape)
    >>> denoised = facerec.Denoiser("shrink").fit(digits[10:1000]).transform(noisy)
    >>> print(np.std(noisy - clean).round(1), np.std(denoised - clean).round(1))
    0.5 0.1
    """

    def __init__(
        self,
        method: str = "truncate",
        *,
        n_components: float | str = "auto",
        sigma: float | None = None,
        image_shape: Shape | None = None,
    ) -> None:
        self.method = method
        self.n_components = n_components
        self.sigma = sigma
        self.image_shape = image_shape

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Learn what the images look like.

        Parameters
        ----------
        X : array of shape (N, D)
            At least two images, one in each row. They may be clean or noisy.
        y : ignored
            It is accepted so that the denoiser can be a step of a scikit-learn pipeline.

        Returns
        -------
        Denoiser
            The fitted estimator itself.

        Examples
        --------
        >>> import facerec
        >>> digits = facerec.load_dataset("mnist:test").matrix
        >>> facerec.Denoiser().fit(digits[:500]).image_shape_
        (28, 28)
        """
        self._check_settings()
        data = self._validated(X, ensure_min_samples=2)
        if data.dtype.kind == "f" and np.isnan(data).any():
            data = fit_imputation(data).filled(data)
        if not np.any(data != data[0]):
            raise FacerecError("the images to learn from are all the same")
        if shape := self._shape(sample_of(data)):
            data = without_impulses(data, shape)
        gaussian, self.n_components_ = GaussianNoiseRemover.fit(
            data, shape, self.method, self.n_components, self.sigma
        )
        extremes, texture = (float(data.min()), float(data.max())), None
        if shape:
            unit = (sample_of(data, TEXTURE_PIXELS) - extremes[0]) / gaussian.span
            texture = CleanTexture.of(unit, shape)
        self._restorer = Restorer(
            gaussian, shape, extremes, data.mean(axis=0, dtype=float), texture, sample_of(data)
        )
        self.image_shape_, self.pixel_range_ = shape, tuple(gaussian.limits)
        self.training_sigma_ = gaussian.training_sigma
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Remove the noise from images, and fill their holes.

        A warning says if salt-and-pepper noise was found, or noise of a kind that is not modelled.

        Parameters
        ----------
        X : array of shape (M, D)
            The noisy images, one in each row, in the units of the training images. An image of
            0..1 is converted if the training images were 0..255, and the other way round.
            NaN marks a missing pixel. If the rest of the image is clean, it is not changed.

        Returns
        -------
        ndarray of shape (M, D)
            The denoised images, as floats in the units of X.

        Examples
        --------
        >>> import numpy as np
        >>> import facerec
        >>> digits = facerec.load_dataset("mnist:test").matrix
        >>> scratched = digits[-1:].astype(float)
        >>> scratched[0, 392:420] = np.nan  # row 14 of the image is missing
        >>> filled = facerec.Denoiser().fit(digits[:500]).transform(scratched)
        >>> bool(np.abs(filled - digits[-1]).mean() < 1)
        True
        """
        restored = restore(self, X)
        warn_about(restored.impulse_shares, restored.are_unexplained)
        return restored.images

    def estimate_sigma(self, X: ArrayLike) -> np.ndarray:
        """Estimate how much noise each image holds.

        Parameters
        ----------
        X : array of shape (M, D)
            The noisy images, one in each row.

        Returns
        -------
        ndarray of shape (M,)
            The standard deviation of each image's noise before any clipping, in the units of X.

        Examples
        --------
        >>> import numpy as np
        >>> import facerec
        >>> digits = facerec.load_dataset("mnist:test").matrix / 255
        >>> noisy = digits[-2:] + np.random.default_rng(0).normal(0, [[0.1], [0.3]], (2, 784))
        >>> facerec.Denoiser().fit(digits[:500]).estimate_sigma(noisy).round(1)
        array([0.1, 0.3])
        """
        data = self._validated(X, reset=False)
        sigmas = [
            self._restorer.repaired(data[rows] * factors)[1] / factors.ravel()
            for rows, factors in self._blocks(data)
        ]
        return np.concatenate(sigmas)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.allow_nan = True
        return tags

    def _is_sound(self) -> bool:
        """Whether what was read from a file fits together, judged by restoring a damaged image."""
        row = self._restorer.mean[np.newaxis].copy()
        row[0, 1::17], row[0, 0] = self._restorer.extremes[1], np.nan
        sigma = np.array([self._restorer.gaussian.span / 10])
        self._restorer.repaired(row)
        restored = self._restorer.restored(row, sigma, image_fingerprints(row)).images
        return restored.shape == (1, self.n_features_in_) and bool(np.isfinite(restored).all())

    def _blocks(self, data: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Blocks of rows, with the factors that convert them to the training images' units."""
        factors = unit_factors(data, *self._restorer.extremes)
        with task("Denoising", len(data)) as advance:
            for rows in row_blocks(data):
                yield rows, factors[rows]
                advance(rows.stop - rows.start)

    def _validated(self, X: ArrayLike, reset: bool = True, **checks: Any) -> np.ndarray:
        if not reset:
            check_is_fitted(self)
        if getattr(X, "ndim", 0) > 2:
            raise FacerecError(
                f"the images have shape {np.shape(X)}; give one a row: X.reshape(len(X), -1)"
            )
        data = validate_data(
            self, X, dtype="numeric", reset=reset, ensure_all_finite="allow-nan", **checks
        )
        return data.astype(np.float32) if data.dtype in (bool, np.float16) else data

    def _shape(self, sample: np.ndarray) -> Shape | None:
        if (shape := self.image_shape) is None:
            return find_shape(sample)
        whole = np.shape(shape) == (2,) and all(isinstance(n, Integral) and n > 0 for n in shape)
        if not whole or math.prod(shape) != sample.shape[1]:
            raise FacerecError(
                f"image_shape is {shape!r}; give the (height, width) of {sample.shape[1]} pixels"
            )
        return (int(shape[0]), int(shape[1])) if min(shape) >= SIDE else None

    def _check_settings(self) -> None:
        if self.method not in METHODS:
            raise FacerecError(f"the method is {self.method!r}; choose {', '.join(METHODS)}")
        sigma = self.sigma
        if sigma is not None and not (isinstance(sigma, Real) and 0 <= sigma < math.inf):
            raise FacerecError(f"sigma is {sigma!r}; give a number from 0, or None to estimate it")
        check_count(self.n_components, ("auto", *RULES))


def restore(denoiser: Denoiser, X: ArrayLike) -> Restored:
    """What `transform` gives, together with what was found in each image."""
    data = denoiser._validated(X, reset=False)
    images = np.empty(data.shape, np.float32 if data.dtype == np.float32 else np.float64)
    found = []
    for rows, factors in denoiser._blocks(data):
        given = None if denoiser.sigma is None else denoiser.sigma * factors.ravel()
        noisy = data[rows] * factors
        block = denoiser._restorer.restored(noisy, given, image_fingerprints(data[rows]))
        # Converting the units there and back would round the pixels that did not change.
        images[rows] = np.where(block.images == noisy, data[rows], block.images / factors)
        found.append((block.sigmas / factors.ravel(), block.impulse_shares, block.are_unexplained))
    return Restored(images, *map(np.concatenate, zip(*found, strict=True)))


def mean_image(denoiser: Denoiser) -> np.ndarray:
    """The mean training image as a row of 0..255, also if the training pixels were 0..1."""
    restorer = denoiser._restorer
    return restorer.mean * (255 if restorer.extremes[1] <= 1 else 1)


def warn_about(impulse_shares: np.ndarray, are_unexplained: np.ndarray) -> None:
    if len(shares := impulse_shares[impulse_shares > 0]):
        warn(
            f"salt-and-pepper noise was found in {counted(len(shares), 'image')}, on about "
            f"{shares.mean():.1%} of the pixels; those were filled in as holes"
        )
    if (count := int(are_unexplained.sum())) > FALSE_ALARMS * len(are_unexplained):
        warn(
            f"in {counted(count, 'image')}, the noise fits no model of ours, and much of it may "
            "remain: it is neither white Gaussian noise nor salt and pepper, or the images are "
            "unlike those that were learnt from; a mask can mark the damaged pixels"
        )


def unit_factors(noisy: np.ndarray, low: float, high: float) -> np.ndarray:
    """For each row, the factor that converts it to the units of the training pixels: (N, 1).

    The training pixels ran from `low` to `high`. Each row is judged on its own, so that its answer
    does not depend on the other rows. A batch that fits no known units is refused.
    """
    if noisy.dtype.kind == "f" and (holes := np.isnan(noisy)).any():
        darkest = np.fmin.reduce(noisy, axis=1, keepdims=True)
        noisy = np.where(holes, np.nan_to_num(darkest, nan=low), noisy)
    factors = np.ones(len(noisy))
    if 0.25 < high < LARGEST_UNIT_PIXEL:
        are_bytes = np.concatenate(
            [_are_bytes(noisy[rows], low, high) for rows in row_blocks(noisy)]
        )
        factors[are_bytes] = 1 / 255
        if are_bytes.any():
            warn("the training pixels were 0..1; these are read and returned as 0..255")
    elif high > BYTE_WHITES[0] and noisy.dtype.kind == "f":
        are_unit = np.concatenate([_are_unit(noisy[rows]) for rows in row_blocks(noisy)])
        if high > BYTE_WHITES[1] and are_unit.all():
            raise _other_units(noisy, low, high)
        if high <= BYTE_WHITES[1] and are_unit.any():
            factors[are_unit] = 255
            warn("the training pixels were 0..255; these are read and returned as 0..1")
    mean = np.mean(factors * noisy.mean(axis=1, dtype=np.float64))
    slack = FAR * (high - low) + np.mean(factors * _mean_errors(noisy)) / np.sqrt(len(noisy))
    if not low - slack <= mean <= high + slack:
        raise _other_units(noisy, low, high)
    return factors[:, np.newaxis]


def _are_bytes(rows: np.ndarray, low: float, high: float) -> np.ndarray:
    """Which rows lie far outside the training range, but inside it when divided by 255."""
    rows = rows.astype(np.float64)
    outside = np.sqrt(np.mean((rows - rows.clip(low, high)) ** 2, axis=1))
    return (outside > FAR * (high - low)) & _have_mean_within(rows / 255, low, high)


def _are_unit(rows: np.ndarray) -> np.ndarray:
    """Which rows look like images of 0..1."""
    # Small whole numbers are a very dark image of 0..255, unless the largest of them is 1.
    fractional = (rows.max(axis=1) == 1) | np.any(rows % 1, axis=1)
    small = np.abs(rows).max(axis=1) < LARGEST_UNIT_PIXEL
    return fractional & small & _have_mean_within(rows, 0, 1)


def _have_mean_within(rows: np.ndarray, low: float, high: float) -> np.ndarray:
    means, errors = rows.mean(axis=1, dtype=np.float64), _mean_errors(rows)
    return (low - errors <= means) & (means <= high + errors)


def _mean_errors(rows: np.ndarray) -> np.ndarray:
    """A generous bound on how far noise can have moved the mean of each row."""
    return 2 * (rows.max(axis=1).astype(np.float64) - rows.min(axis=1)) / np.sqrt(rows.shape[1])


def _other_units(noisy: np.ndarray, low: float, high: float) -> FacerecError:
    return FacerecError(
        f"the pixels run from {noisy.min():g} to {noisy.max():g}, and the training pixels from "
        f"{low:g} to {high:g}; give both in the same units"
    )
