"""Restoring a picture that has another size than the examples, at its own size.

The models of whole images fit only the size that was learnt. The mixtures of small patches fit
anywhere, so the picture is cut into tiles of that size, and only those mixtures work on them.
"""

from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from scipy import ndimage

from facerec.errors import FacerecError
from facerec.levels import EIGHT_BITS, to_uint8
from facerec.subspace.denoising.denoiser import Denoiser, restore
from facerec.subspace.denoising.gaussian_noise import GRAIN, sample_of
from facerec.subspace.denoising.methods import BlendedMixtures
from facerec.subspace.denoising.patches import Shape
from facerec.subspace.denoising.restoration import Restored

MARGIN = 6  # of a tile, in pixels; it is dropped, so that no seam shows
MEASURED_PIXELS = 2**19
# Whether the examples serve is tried on the picture's median, with noise added: at least this σ,
# or this share of the picture's own. They do if less than MOST_LEFT of that noise is left.
LEAST_TRIAL_SIGMA, TRIAL_SHARE, MOST_LEFT = 25, 0.6, 0.85
COLOUR_BLUR = 1.2  # in pixels


class UnsuitableError(FacerecError):
    """The examples cannot serve for this picture."""


class PictureRestorer:
    """A picture is (C, H, W), with one or three channels of 0..255. `holes` is (H, W)."""

    def __init__(self, denoiser: Denoiser) -> None:
        self.whole = denoiser

    def restored(self, picture: np.ndarray, holes: np.ndarray) -> Restored:
        """Each channel as a row."""
        if not (shape := self.whole.image_shape_) or self._by_patches is None:
            raise UnsuitableError("only --method mixture works on images of another size")
        if holes.any():
            picture = np.array([self._filled(channel, holes, shape) for channel in picture])
        if (sigma := self.whole.sigma) is None:
            measured = sample_of(tiles_of(picture[len(picture) // 2], shape), MEASURED_PIXELS)
            sigma = float(np.median(self._by_patches.estimate_sigma(measured)))
            if holes.any() and sigma < 255 * GRAIN:
                sigma = 0  # the visible pixels of a clean picture stay as they are
        if sigma and self._share_left(picture[len(picture) // 2], sigma, shape) > MOST_LEFT:
            raise UnsuitableError("it is too unlike them; learn from images of its own kind")
        found = [self._tiles_restored(tiles_of(channel, shape), sigma) for channel in picture]
        return Restored(
            np.array([joined(each.images, shape, holes.shape).ravel() for each in found]),
            np.full(len(found), sigma),
            np.array([_share_hit(each.impulse_shares) for each in found]),
            np.zeros(len(found), bool),
        )

    def _tiles_restored(self, tiles: np.ndarray, sigma: float) -> Restored:
        assert self._by_patches
        return restore(self._by_patches.set_params(sigma=sigma), tiles)

    def _share_left(self, channel: np.ndarray, sigma: float, shape: Shape) -> float:
        clean = sample_of(tiles_of(ndimage.median_filter(channel, 3), shape), MEASURED_PIXELS)
        sigma = max(LEAST_TRIAL_SIGMA, TRIAL_SHARE * sigma)
        noisy = to_uint8(np.random.default_rng(0).normal(clean, sigma), EIGHT_BITS)
        errors = self._tiles_restored(noisy, sigma).images - clean
        return float(errors.std() / np.subtract(noisy, clean, dtype=float).std())

    def _filled(self, channel: np.ndarray, holes: np.ndarray, shape: Shape) -> np.ndarray:
        """Only the models of whole images know what belongs in a hole, so this is at their size."""
        visible = scaled(~holes, shape)
        small = scaled(channel * ~holes, shape) / np.where(visible > 0.5, visible, np.nan)
        whole = restore(copy(self.whole).set_params(sigma=None), small.reshape(1, -1)).images
        filling = to_uint8(scaled(whole.reshape(shape), holes.shape), EIGHT_BITS)
        return np.where(holes, filling, channel)

    @cached_property
    def _by_patches(self) -> Denoiser | None:
        """A copy that removes Gaussian noise by its patches alone, or None if it has none."""
        restorer, alone = self.whole._restorer, copy(self.whole)
        if not isinstance(method := restorer.gaussian.method, BlendedMixtures):
            return None
        restorer.learn_repairs()  # while the models of whole images are there
        gaussian = replace(restorer.gaussian, method=replace(method, of_images=[]))
        alone._restorer = replace(restorer, gaussian=gaussian, texture=None)
        return alone


def _share_hit(shares: np.ndarray) -> float:
    """From those of the tiles, not by their mean: a black tile seems to be all pepper."""
    return float(np.median(shares[shares > 0]) * np.mean(shares > 0)) if shares.any() else 0.0


def with_even_colours(picture: np.ndarray) -> np.ndarray:
    """Channels that were denoised apart keep coloured specks. Real colours change slowly."""
    grey = picture.mean(axis=0)
    return grey + ndimage.gaussian_filter(picture - grey, COLOUR_BLUR, axes=(1, 2))


def scaled(picture: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    image = Image.fromarray(picture.astype(np.float32))
    return np.asarray(image.resize((shape[1], shape[0]), Image.Resampling.BILINEAR))


def tiles_of(picture: np.ndarray, shape: Shape) -> np.ndarray:
    """Overlapping tiles, one in each row, whose middles cover the picture."""
    margin, (down, across) = _grid(shape)
    padding = [(margin, margin + -picture.shape[0] % down)]
    padding += [(margin, margin + -picture.shape[1] % across)]
    windows = sliding_window_view(np.pad(picture, padding, "reflect"), shape)
    return windows[::down, ::across].reshape(-1, shape[0] * shape[1])


def joined(tiles: np.ndarray, shape: Shape, whole: tuple[int, ...]) -> np.ndarray:
    """The picture of shape `whole` that the middles of such tiles make."""
    margin, (down, _) = _grid(shape)
    middles = tiles.reshape(-(-whole[0] // down), -1, *shape)[..., margin:-margin, margin:-margin]
    return middles.swapaxes(1, 2).reshape(len(middles) * down, -1)[: whole[0], : whole[1]]


def _grid(shape: Shape) -> tuple[int, Shape]:
    """The margin, and the shape of a tile's middle."""
    margin = min(MARGIN, min(shape) // 4)
    return margin, (shape[0] - 2 * margin, shape[1] - 2 * margin)
