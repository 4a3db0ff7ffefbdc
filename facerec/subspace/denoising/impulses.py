"""Salt-and-pepper noise, which sets some pixels to black or white, whatever they were before.

A pixel that was hit is a hole, but we are not told which pixels were hit, and black may also be the
true level, as in the background of a digit. So each black or white pixel is predicted from those
around it. The more its value contradicts that prediction, the more probably it was hit.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from facerec.subspace.blocks import row_blocks
from facerec.subspace.denoising.inpainting import LEAST_NOISE
from facerec.subspace.denoising.methods import interpolation_weights
from facerec.subspace.denoising.mixture import Mixture
from facerec.subspace.denoising.noise import roughness
from facerec.subspace.denoising.patches import Shape, random_patches

# A spike is a pixel that is lighter, or darker, than all but one of its eight neighbours by more
# than this share of the range, and by more than so many standard deviations of any Gaussian noise.
SPIKE_HEIGHT, SPIKE_SIGMAS = 0.25, 6
FEWEST_SPIKES, LEAST_SPIKE_SHARE = 3, 0.001  # a clean image may have a few, such as glints
FLATNESS = 4  # a spike is evidence of noise if it is this many times as high as its neighbours vary
NOISY_SHARE = 0.2  # training images are cleaned if this share of them has salt and pepper
WINDOW, PATCHES, GROUPS, MEMBERS = 5, 20_000, 12, 2000
CENTRE = WINDOW**2 // 2
BLANK = 0.002  # a window that varies by less than this needs no model
FIRST_BLUR, ROUNDS, TEMPERATURE = 0.6, 3, 2
PREDICTIONS = np.array([0, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98, 1])


def find_impulses(rows: np.ndarray, shape: Shape, limits: np.ndarray) -> tuple[np.ndarray, ...]:
    """Three masks: the black pixels, the white ones, and those of either that are spikes.

    All are empty for an image without salt-and-pepper noise. The rows range over about 0..1, and
    `limits` holds the levels of black and white.
    """
    pepper, salt = _at_limit(rows, limits[0], np.fmin), _at_limit(rows, limits[1], np.fmax)
    extreme = pepper | salt
    spikes = spikes_in(rows, shape, np.zeros(1))
    # Clipped Gaussian noise makes black and white spikes too. But it also makes grey spikes, and
    # roughens all the other pixels.
    needed = np.maximum(count_threshold(rows), (spikes & ~extreme).sum(axis=1))
    spikes &= extreme
    suspects, are_hit = spikes.sum(axis=1) >= needed, np.zeros((len(rows), 1), bool)
    if len(some := rows[suspects]):
        stand_out = extreme[suspects] & spikes_in(some, shape, np.zeros(1), most_alike=3)
        sigmas = roughness(np.where(stand_out, np.nan, some), shape)
        spikes[suspects] &= spikes_in(some, shape, sigmas)
        are_hit[suspects, 0] = (
            _count_on_flat_ground(some, shape, spikes[suspects]) >= needed[suspects]
        )
    return pepper & are_hit, salt & are_hit, spikes & are_hit


def _count_on_flat_ground(rows: np.ndarray, shape: Shape, spikes: np.ndarray) -> np.ndarray:
    """Count the spikes whose neighbours are nearly alike, unlike those of a thin stroke's tip."""
    padded = np.pad(rows.reshape(-1, *shape), ((0, 0), (1, 1), (1, 1)), "reflect")
    windows = sliding_window_view(padded, (3, 3), axis=(1, 2))[spikes.reshape(-1, *shape)]
    neighbors = np.sort(np.delete(windows.reshape(-1, 9), 4, axis=1))
    low, high = neighbors[:, 1], neighbors[:, -2]
    is_clear = np.abs(rows[spikes] - (low + high) / 2) > FLATNESS * (high - low)
    return np.bincount(spikes.nonzero()[0][is_clear], minlength=len(rows))


def _at_limit(rows: np.ndarray, limit: float, farther: np.ufunc) -> np.ndarray:
    """The pixels at the limit. In a row with none, those at the row's own extreme value."""
    at_limit = np.abs(rows - limit) < 1e-6
    at_extreme = rows == farther.reduce(rows, axis=1, keepdims=True)
    return np.where(at_limit.any(axis=1, keepdims=True), at_limit, at_extreme)


def count_threshold(rows: np.ndarray) -> float:
    """The number of spikes from which they count as noise."""
    return max(FEWEST_SPIKES, LEAST_SPIKE_SHARE * rows.shape[1])


def spikes_in(
    rows: np.ndarray, shape: Shape, sigmas: np.ndarray, most_alike: int = 1
) -> np.ndarray:
    """Which pixels are spikes, in images with Gaussian noise of these standard deviations."""
    images = rows.reshape(-1, *shape).astype(np.float32)
    heights = np.maximum(SPIKE_HEIGHT, SPIKE_SIGMAS * sigmas).astype(np.float32).reshape(-1, 1, 1)
    padded = np.pad(images, ((0, 0), (1, 1), (1, 1)), "reflect")
    darker, lighter = np.zeros((2, *images.shape), np.uint8)
    for y, x in np.ndindex(3, 3):
        differences = padded[:, y : y + shape[0], x : x + shape[1]] - images
        darker += differences < -heights
        lighter += differences > heights
    return (np.maximum(darker, lighter) >= 8 - most_alike).reshape(rows.shape)


def without_impulses(X: np.ndarray, shape: Shape) -> np.ndarray:
    """Training images, with a median filter applied where salt and pepper stand out."""
    low, span = float(X.min()), float(X.max()) - float(X.min())

    def impulses(rows: np.ndarray) -> np.ndarray:
        unit = (rows - low) / span
        pepper, salt, _ = find_impulses(unit, shape, np.array([0, 1]))
        return (pepper | salt) & spikes_in(unit, shape, np.zeros(1), most_alike=3)

    if impulses(X[:: max(1, len(X) // 50)]).any(axis=1).mean() < NOISY_SHARE:
        return X
    cleaned = X.copy()
    for rows in row_blocks(X):
        medians = ndimage.median_filter(X[rows].reshape(-1, *shape), (1, 3, 3), mode="mirror")
        np.copyto(cleaned[rows], medians.reshape(-1, X.shape[1]), where=impulses(X[rows]))
    return cleaned


@dataclass(frozen=True, eq=False)
class ImpulseRemover:
    """Its rows range over about 0..1."""

    of_windows: Mixture  # of the square window around a pixel
    shape: Shape
    # For each of the PREDICTIONS, how often the clean pixel is black, and how often it is white.
    extreme_shares: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray, shape: Shape) -> "ImpulseRemover":
        windows = random_patches(X, shape, WINDOW, 5 * PATCHES)
        # Blank windows teach nothing, so they go last.
        windows = windows[np.argsort(np.ptp(windows, axis=1) == 0, kind="stable")[:PATCHES]]
        model = Mixture.fit(windows, GROUPS, MEMBERS, WINDOW**2, 0)
        nearness = interpolation_weights(_predicted(model, windows, 0), PREDICTIONS)
        are_extreme = [windows[:, CENTRE] <= 0, windows[:, CENTRE] >= 1]
        return cls(model, shape, are_extreme @ nearness / (nearness.sum(axis=0) + 1))

    def repaired(
        self, row: np.ndarray, pepper: np.ndarray, salt: np.ndarray, noise: float
    ) -> tuple[np.ndarray, float]:
        """Repair one image, given its black and its white pixels. Also return the share hit."""
        image, extreme = row.reshape(self.shape), (pepper | salt).reshape(self.shape)
        values, is_white = image[extreme], salt[pepper | salt]
        hit = np.abs(ndimage.median_filter(image, 3, mode="mirror") - image)[extreme] > SPIKE_HEIGHT
        # The first guess is a local mean. Black and white count in it as far as they are genuine.
        rate, trust = max(hit[is_white].sum(), hit[~is_white].sum()), np.ones(self.shape)
        trust[extreme] = 1 - rate / np.where(is_white, salt.sum(), pepper.sum())
        trust[extreme] = np.where(hit, 0, trust[extreme].clip(min=0)) + 1e-3
        blur = partial(ndimage.gaussian_filter, sigma=FIRST_BLUR)
        estimate = np.where(extreme, blur(trust * image) / blur(trust), image)
        for _ in range(ROUNDS):
            # Black and white are taken to be equally likely, though one of them may not show.
            rate = max(hit[is_white].sum(), hit[~is_white].sum(), 1) / image.size
            padded = np.pad(estimate, WINDOW // 2, "reflect")
            windows = sliding_window_view(padded, (WINDOW, WINDOW))[extreme].reshape(-1, WINDOW**2)
            predicted = _predicted(self.of_windows, windows, noise).clip(0, 1)
            black, white = (np.interp(predicted, PREDICTIONS, each) for each in self.extreme_shares)
            genuine = np.where(is_white, white, black)
            hit = rate / (rate + max(0, 1 - 2 * rate) * genuine)  # Bayes's rule
            estimate[extreme] = values + hit * (1 - genuine) * (predicted - values)
        return estimate.ravel(), float(hit.sum() / image.size)


def _predicted(model: Mixture, windows: np.ndarray, noise: float) -> np.ndarray:
    """The centre of each window, as the other pixels predict it."""
    others = np.delete(windows, CENTRE, axis=1)
    predicted, varied = others[:, 0].astype(float), np.ptp(others, axis=1) > BLANK
    holed = np.insert(others[varied], CENTRE, np.nan, axis=1)
    predicted[varied] = model.completed(holed, noise + LEAST_NOISE, TEMPERATURE)[0][:, CENTRE]
    return predicted
