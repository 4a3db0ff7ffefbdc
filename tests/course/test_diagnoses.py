"""Right solutions pass however they are written, and each usual mistake is named."""

import copy
import textwrap

import numpy as np
import pytest
from sklearn.decomposition import PCA

from facerec.course.probe import plain
from facerec.course.tasks import TASKS

BY_NAME = {task.name: task for task in TASKS}
SEEDS = range(5)
EIGH = "m = X.mean(0); w, V = np.linalg.eigh(np.cov(X.T)); "
SORTED = EIGH + "w, V = w[::-1], V[:, ::-1]; "
SVD = "m = X.mean(0); U, s, Vt = np.linalg.svd(X - m); w = s**2 / len(X); "
NEAREST = "return labels[[({}).sum(1).argmin() for t in test]]"
ACCURACY = """
A, B = (X_train - mean) @ components.T, (X_test - {mean}) @ components.T
A, B = A / {scale}, B / {scale}
d = np.cumsum((B[:, None] - A) ** 2, axis=2)
return (y_train[d.argmin(1)] == y_test[:, None]).mean(0)"""


def hints(name, body):
    task, names = BY_NAME[name], {"np": np, "PCA": PCA}
    exec(f"def f({task.parameters}):\n{textwrap.indent(body, '    ')}", names)
    for seed in SEEDS:
        trials = task.trials(np.random.default_rng(seed))
        yield task.hint(trials, [plain(names["f"](*copy.deepcopy(trial))) for trial in trials])


def on_paper(mean=(4, 2), variances=(30, 6.67), component=(0.89, 0.45), scores=None):
    """The points lie at (∓3, 1) and (0, −1) along the axes (2, 1) and (−1, 2), around (4, 2)."""
    scores = scores or (-6.71, 0, 0, 6.71)
    return f"return [[-3, 1], [5, 0], [5, 0], [9, 7]], {mean}, {variances}, {component}, {scores}"


RIGHT = [
    ("design_matrix", "return np.array([image.flatten() for image in images])"),
    ("pca", SORTED + "return m, V.T[:l], w[:l]"),
    ("pca", SVD + "return [m, -Vt[:l], list(w[:l])]"),
    ("pca", "p = PCA(l).fit(X); return p.mean_, p.components_, p.explained_variance_"),
    ("pca", "X = X.astype('f4'); " + SVD + "return m[None], Vt[:l], w[:l]"),
    (
        "pca",
        "m = X.mean(0); X -= m; w, V = np.linalg.eig(X.T @ X / len(X))\n"
        "o = np.argsort(-w)[:l]; return m, V[:, o].T, w[o]",
    ),
    (
        "pca",
        "m = X.mean(0); C = X - m; w, U = np.linalg.eigh(C @ C.T); W = U[:, ::-1][:, :l].T @ C\n"
        "return m, W / np.linalg.norm(W, axis=1)[:, None], w[::-1][:l] / len(X)",
    ),
    (
        "pca",
        SVD + "\nif np.isclose(w[1], w[2]): Vt[1:3] = [[0.6, 0.8], [-0.8, 0.6]] @ Vt[1:3]\n"
        "return m, Vt[:l], w[:l]",
    ),
    ("encode", "return [[w @ (x - mean) for w in components] for x in X]"),
    ("decode", "return mean + np.einsum('nl,ld->nd', Z, components)"),
    ("components_for_share", "return np.sum(variances.cumsum() / variances.sum() < share) + 1"),
    ("nearest_neighbor", NEAREST.format("(train.astype('f4') - t) ** 2")),
    ("accuracy_by_components", ACCURACY.format(mean="mean", scale=1)),
    ("denoise", "W = components[:l]; return (X_noisy - mean) @ (W.T @ W) + mean"),
    ("by_hand", on_paper()),
    ("by_hand", on_paper((4, 2), (22.5, 5), (-0.89, -0.45), (6.68, 0.01, 0.01, -6.7))),
]
WRONG = [
    ("design_matrix", "return images.reshape(len(images), -1).T", "in the columns"),
    ("design_matrix", "return [x.flatten('F') for x in images]", "column by column"),
    ("design_matrix", "return [x.ravel() / 255 for x in images]", "divided by 255"),
    ("design_matrix", "return images", "has the shape (5, 4, 3), and should have (5, 12)"),
    ("design_matrix", "images.ravel()", "returned None"),
    ("design_matrix", "return 'done'", "real numbers"),
    ("pca", SVD.replace("X - m", "X") + "return m, Vt[:l], w[:l]", "not centred"),
    ("pca", EIGH + "return m, V.T[:l], w[:l]", "eigenvalues are in ascending"),
    ("pca", EIGH + "return m, V.T[-l:], w[-l:]", "eigenvalues are in ascending"),
    ("pca", EIGH + "return m, V.T[:l], w[::-1][:l]", "reorder the eigenvectors"),
    ("pca", EIGH + "return m, V.T[::-1][:l], w[:l]", "variances are in ascending"),
    ("pca", SORTED + "return m, V[:l], w[:l]", "rows of the eigenvector matrix"),
    ("pca", EIGH + "return m, V[::-1][:l], w[::-1][:l]", "rows of the eigenvector matrix"),
    ("pca", SORTED + "return m, V[:, :l], w[:l]", "components: The result has the shape (7, 3)"),
    ("pca", SORTED + "return m, V.T[1 : l + 1], w[:l]", "not sorted"),
    ("pca", SVD + "return m, Vt[:l], s[:l]", "singular values"),
    ("pca", SVD + "return m, Vt[:l], s[:l] ** 2", "not divided"),
    ("pca", SVD + "return m, Vt[:l], w[:l] ** 0.5", "standard deviations"),
    ("pca", SVD + "return m, Vt[:l], w[:l] / w.sum()", "shares"),
    ("pca", SVD + "return m, Vt[:l], w[:l] * 1.01", "not their eigenvalues"),
    ("pca", SVD + "return m, Vt[:l] * w[:l, None], w[:l]", "length is not 1"),
    ("pca", SVD.replace("X - m", "(X - m) / X.std(0)") + "return m, Vt[:l], w[:l]", "scaled"),
    ("pca", SVD.replace("X - m", "(X - m) / X.var(0)") + "return m, Vt[:l], w[:l]", "scaled"),
    ("pca", SVD + "return 0 * m, Vt[:l], w[:l]", "not the mean"),
    ("pca", SVD + "return m, Vt[:l] + 0.01, w[:l]", "not the leading"),
    ("pca", SVD + "return m, 0 * Vt[:l], w[:l]", "not the leading"),
    ("pca", SVD + "return m, Vt[[0, 1, 1]] if len(m) == 4 and l == 3 else Vt[:l], w[:l]", "not"),
    ("pca", SVD + "return m, Vt[:l] * np.nan, w[:l]", "NaN"),
    ("pca", SVD + "return Vt[:l], w[:l]", "mean, components, variances"),
    ("encode", "return X @ components.T", "not centred"),
    ("encode", "return (X - X.mean(0)) @ components.T", "its own mean"),
    ("encode", "Z = (X - mean) @ components.T; return Z / Z.std(0)", "scaled"),
    ("encode", "Z = (X - mean) @ components.T; return Z / Z.var(0, ddof=1)", "scaled"),
    ("encode", "return (X + mean) @ components.T", "values are wrong"),
    ("decode", "return Z @ components", "not added back"),
    ("decode", "return Z @ components - mean", "is subtracted"),
    (
        "components_for_share",
        "v = variances; return sum(v.cumsum() < share * v.sum())",
        "too small",
    ),
    ("components_for_share", "v = variances; return sum(v.cumsum() <= share * v.sum()) + 1", ">="),
    (
        "components_for_share",
        "v = variances**2; return sum(v.cumsum() < share * v.sum()) + 1",
        "sq",
    ),
    ("nearest_neighbor", NEAREST.format("(train - t) ** 2"), "overflow"),
    ("nearest_neighbor", NEAREST.format("(train - t).astype(float) ** 2"), "overflow"),
    ("nearest_neighbor", NEAREST.format("train * train - 2 * train * t"), "overflow"),
    ("nearest_neighbor", NEAREST.format("-((1.0 * train - t) ** 2)"), "farthest"),
    ("nearest_neighbor", NEAREST.format("abs(1.0 * train - t)"), "without squaring"),
    (
        "nearest_neighbor",
        "return [((1.0 * train - t) ** 2).sum(1).argmin() for t in test]",
        "labels",
    ),
    ("accuracy_by_components", ACCURACY.format(mean="X_test.mean(0)", scale=1), "its own mean"),
    ("accuracy_by_components", ACCURACY.format(mean="mean", scale="A.var(0)"), "their variance"),
    ("accuracy_by_components", ACCURACY.format(mean="mean", scale="A.std(0)"), "deviation"),
    ("accuracy_by_components", ACCURACY.format(mean="mean", scale=1) + " * 100", "percentages"),
    ("accuracy_by_components", ACCURACY.format(mean="mean", scale=1) + " * -1 + 1", "error rates"),
    ("denoise", "W = components[:l]; return (X_noisy - mean) @ W.T @ W", "not added back"),
    ("denoise", "W = components[:l]; return X_noisy @ W.T @ W", "neither"),
    ("denoise", "W = components[:l]; return X_noisy @ W.T @ W + mean", "not centred"),
    ("denoise", "W, X = components[:l], X_noisy; return (X - X.mean(0)) @ W.T @ W + mean", "own"),
    (
        "denoise",
        "W, m = components[:l], X_noisy.mean(0); return (X_noisy - m) @ W.T @ W + m",
        "own",
    ),
    ("denoise", "W = components; return (X_noisy - mean) @ W.T @ W + mean", "All the components"),
    ("by_hand", on_paper(mean=(4, 3)), "not the mean"),
    ("by_hand", on_paper(variances=(6.67, 30)), "ascending"),
    ("by_hand", on_paper(variances=(90, 20)), "not divided"),
    ("by_hand", on_paper(variances=(30, 5)), "eigenvalues are not"),
    ("by_hand", on_paper(component=(2, 1)), "length 1"),
    ("by_hand", on_paper(component=(-0.45, 0.89)), "larger eigenvalue"),
    ("by_hand", on_paper(scores=(-2.24, 4.47, 4.47, 11.18)), "not centred"),
    ("by_hand", on_paper(scores=(6.71, 0, 0, -6.71)), "Only the scores"),
    ("by_hand", "return [[0, 0]] * 4, [0, 0], [0, 0], [1, 0], [0] * 4", "not the points"),
]


@pytest.mark.parametrize(("name", "body"), RIGHT)
def test_a_right_solution_passes(name, body):
    assert set(hints(name, body)) == {""}


@pytest.mark.parametrize(("name", "body", "diagnosis"), WRONG)
def test_a_mistake_is_named(name, body, diagnosis):
    for hint in hints(name, body):
        assert diagnosis in hint
