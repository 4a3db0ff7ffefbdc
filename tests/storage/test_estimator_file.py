"""A PCA and a Denoiser in the model file."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine
from sklearn.exceptions import NotFittedError

from facerec import PCA, Denoiser, FacerecError, load_model, save_model
from facerec.storage.estimator_file import PARTS, read_estimator
from facerec.subspace.denoising.denoiser import restore

SAVED = Path(__file__).parent / "saved_estimators"
WINE = load_wine(as_frame=True).data
HOLED = WINE.mask(np.random.default_rng(0).random(WINE.shape) < 0.05)
RELEASED_PCAS = {
    "plain": {},
    "scaled": {"n_components": 0.9, "scale": True, "whiten": True, "ddof": 0},
}


def damaged(images):
    """Noise, salt and pepper, a hole and nothing, on one image each."""
    rows, steps = images[:4].astype(float), np.arange(images.shape[1])
    rows[0] = (rows[0] + 60 * np.sin(steps**2)).clip(0, 255)
    rows[1, steps % 13 == 3], rows[1, steps % 29 == 0], rows[2, 20:40] = 255, 0, np.nan
    return rows


def answers(path, mnist):
    if isinstance(model := load_model(path), PCA):
        found = read_estimator(path, "pca").outlier_detector.diagnose(HOLED.to_numpy())
        return np.append(model.transform(HOLED)[:9], found.distances[:9])
    tiny = mnist[1].images[:4, 2:26:3, 2:26:3]
    return restore(model, damaged(tiny.reshape(4, 64))).images


def with_header(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(header := json.loads(members["model.json"]))
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"model.json": json.dumps(header)}).items():
            archive.writestr(name, content)


@pytest.mark.parametrize(
    ("pca", "X"),
    [
        (PCA(0.9, scale=True, whiten=True, ddof=0), WINE),
        (PCA(np.int64(3), missing="impute"), HOLED),
        (PCA(), WINE.to_numpy() * 1e100),
    ],
)
def test_a_pca_comes_back_the_same(tmp_path, pca, X):
    save_model(pca.fit(X), tmp_path / "first")
    copy = load_model(tmp_path / "first")
    assert copy.get_params() == pca.get_params() and vars(copy).keys() == vars(pca).keys()
    assert_array_equal(copy.transform(X), pca.transform(X))
    save_model(copy, tmp_path / "second")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


@pytest.mark.parametrize(("method", "sigma"), [("truncate", 0), ("shrink", 60), ("mixture", 0)])
def test_a_denoiser_comes_back_the_same(tmp_path, mnist, method, sigma):
    X = mnist[0].matrix[:320] + np.random.default_rng(0).normal(0, sigma, (320, 784))
    save_model(model := Denoiser(method).fit(X), tmp_path / "model")
    copy, rows = load_model(tmp_path / "model"), np.vstack([damaged(mnist[1].matrix), X[:1]])
    assert vars(copy).keys() == vars(model).keys() and copy.pixel_range_ == model.pixel_range_
    assert_allclose(restore(copy, rows).images, restore(model, rows).images, atol=0.01)


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.model")), ids=lambda path: path.stem)
def test_a_released_file_gives_its_answers(path, mnist):
    expected = json.loads(path.with_suffix(".json").read_text())
    tolerance = 1e-3 if path.stem.startswith("pca") else 0.5
    assert_allclose(answers(path, mnist), expected, atol=tolerance)


@pytest.mark.parametrize(("name", "settings"), RELEASED_PCAS.items())
def test_a_released_pca_equals_a_new_fit_also_when_saved_again(tmp_path, name, settings):
    X = WINE.iloc[:30, :4] if name == "scaled" else WINE.to_numpy()[:30, :4]
    new, old = PCA(**settings).fit(X), load_model(SAVED / "fitted-to-wine" / f"{name}-v2.model")
    save_model(old, tmp_path / "again")
    for copy in (old, load_model(tmp_path / "again")):
        assert copy.get_params() == new.get_params() and vars(copy).keys() == vars(new).keys()
        assert_allclose(copy.transform(X), new.transform(X), atol=1e-9)


def test_the_released_files_hold_every_part():
    headers = "".join(str(np.load(path)["model.json"]) for path in SAVED.glob("*.model"))
    assert [name for name in PARTS if f'"type": "{name}"' not in headers] == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header: header.update(holds="lda"), "upgrade"),
        (lambda header: header["learnt"]["imputation"].update(type="os.system"), "upgrade"),
        (lambda header: header["learnt"].pop("mean"), "damaged"),
        (lambda header: header["learnt"]["mean"].update(name="singular_values"), "damaged"),
        (lambda header: header["learnt"].update(n_components=5), "damaged"),
        (lambda header: header["parameters"].update(ddof=7), "damaged"),
    ],
)
def test_a_newer_or_damaged_file_is_refused(tmp_path, change, message):
    path = tmp_path / "pca.model"
    save_model(PCA(2, missing="impute").fit(WINE.to_numpy()[:20, :4]), path)
    with_header(path, lambda header: header["learnt"]["imputation"].update(note="added later"))
    assert load_model(path).n_components_ == 2
    with_header(path, change)
    with pytest.raises(FacerecError, match=message):
        load_model(path)


def test_only_fitted_estimators_are_saved_and_only_over_models(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(FacerecError, match="is not a PCA"):
        save_model(PCA().fit(WINE), tmp_path / "notes.txt")
    with pytest.raises(FacerecError, match="got list"):
        save_model([], tmp_path / "m")
    with pytest.raises(NotFittedError):
        save_model(PCA(), tmp_path / "m")
