import subprocess
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn import decomposition

import facerec
from facerec import FacerecError, figures

RNG = np.random.default_rng(0)
IMAGES = RNG.integers(0, 256, (6, 8, 7)).astype(np.uint8)
POINTS = RNG.standard_normal((6, 2))
CALLS = {
    "biplot": (POINTS, POINTS[:3], ["$a_$", "b", "c"]),
    "confusion_matrix": (np.eye(2, dtype=int), ["$a_$", "b"]),
    "cumulative_variance": ([0.7, 0.2, 0.1],),
    "curves": ([1, 2], {"$a_$": [1, 2], "b": [2, 1]}),
    "eigenimages": (IMAGES - 128.0,),
    "image_grid": (IMAGES, ["$a_$"] * 6),
    "image_rows": ([IMAGES, IMAGES], ["$a_$", "b"]),
    "score_map": (POINTS, np.array(["$a_$", "_b"] * 3)),
    "scree": ([3, 2, 1],),
    "thumbnail_map": (POINTS, IMAGES),
}


@pytest.mark.parametrize("name", sorted(set(figures.__all__) - {"styled"}))
def test_a_helper_draws_on_the_given_axes_and_leaves_the_rest_alone(name, tmp_path):
    figure = Figure(figsize=(6, 3))
    ax, other = figure.subplots(1, 2)
    assert getattr(figures, name)(*CALLS[name], ax=ax) is ax
    assert ax.has_data() and not other.has_data()
    assert figure.get_size_inches().tolist() == [6, 3]
    figure.savefig(tmp_path / "figure.png")  # a label read as a formula would fail here


def test_the_marks_stand_at_the_count_that_reaches_them():
    ax = figures.cumulative_variance([0.5, 0.3, 0.16, 0.04], ax=Figure().subplots())
    assert ax.get_legend_handles_labels()[1] == ["80% at ℓ=2", "95% at ℓ=3", "99% at ℓ=4"]


def test_a_biplots_names_do_not_overlap():
    ax = Figure(figsize=(8, 4.9)).subplots()
    figures.biplot(POINTS, np.ones((15, 2)), [f"name {at}" for at in range(15)], ax=ax)
    ax.figure.draw_without_rendering()
    boxes = [t.get_window_extent() for t in ax.texts if t.get_text() and t.get_visible()]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * 15


def test_importing_sets_no_backend_and_no_style():
    program = (
        "import sys, matplotlib; before = dict(dict.items(matplotlib.rcParams));"
        "import facerec.figures;"
        "assert dict(dict.items(matplotlib.rcParams)) == before;"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


X = IMAGES.reshape(6, -1)


@pytest.mark.parametrize("kind", [facerec.PCA, decomposition.PCA])
def test_a_fitted_pca_is_drawn_as_its_arrays(kind):
    pca, (scree, total, images, arrows) = kind(4).fit(X), Figure().subplots(4)
    variances = np.linalg.eigvalsh(np.cov(X.T))[::-1]
    assert figures.scree(pca, ax=scree).lines[0].get_ydata() == pytest.approx(variances[:4])
    drawn = figures.cumulative_variance(pca, ax=total).lines[0].get_ydata()
    assert drawn == pytest.approx(np.cumsum(variances[:4]) / variances.sum())
    mean, *components = figures.eigenimages(pca, shape=(8, 7), ax=images).images
    assert np.allclose(255 * mean.get_array(), IMAGES.mean(axis=0)) and len(components) == 4
    figures.biplot(pca.transform(X)[:, :2], pca, list(map(str, range(56))), ax=arrows)
    assert str(np.hypot(*pca.components_[:2]).argmax()) in [t.get_text() for t in arrows.texts]


def test_a_recognizer_and_a_dataset_are_drawn(orl):
    faces = orl[0].subset(np.arange(20))
    model = facerec.Recognizer(method="eigen", n_components=5).fit(faces)
    assert len(figures.eigenimages(model, ax=Figure().subplots()).images) == 6
    assert len(figures.scree(model, ax=Figure().subplots()).lines[0].get_ydata()) == 5
    assert len(figures.image_grid(faces, ax=Figure().subplots()).images) == 20


@pytest.mark.parametrize(
    ("name", "arguments", "wanted"),
    [
        ("scree", [X], "a fitted PCA"),
        ("scree", [facerec.PCA()], "a fitted PCA"),
        ("scree", [[0.5, 3, 9]], "largest"),
        ("cumulative_variance", [X], "a fitted PCA"),
        ("cumulative_variance", [[9, 3, 0.5]], "explained_variance_ratio_"),
        ("eigenimages", [X], r"shape=\(height, width\)"),
        ("eigenimages", [facerec.PCA(2).fit(X)], r"shape=\(height, width\)"),
        ("eigenimages", [facerec.Recognizer()], "fitted"),
        ("image_grid", [X], "reshape"),
        ("image_grid", [facerec.PCA(2).fit(X)], "this is a PCA"),
        ("image_rows", [[X, X]], "reshape"),
        ("score_map", [X], "two scores"),
        ("score_map", [X[:, :3]], "3-D"),
        ("score_map", [facerec.PCA(2).fit(X)], "two scores"),
        ("score_map", [POINTS, ["a", "b"]], "2 labels for 6 points"),
        ("thumbnail_map", [POINTS, X], "reshape"),
        ("biplot", [X, POINTS, "abcdef"], "two scores"),
        ("biplot", [POINTS, POINTS.T, "abcdef"], "two loadings"),
        ("confusion_matrix", [X, "abcdef"], "a square of counts"),
        ("curves", [[1, 2], X], "named curves"),
        ("curves", [[1, 2], {"a": [1, 2, 3]}], "each of the 2"),
    ],
)
def test_a_helper_names_what_it_wants(name, arguments, wanted):
    with pytest.raises(FacerecError, match=wanted):
        getattr(figures, name)(*arguments, ax=Figure().subplots())
