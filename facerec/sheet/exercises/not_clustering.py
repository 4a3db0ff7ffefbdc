"""PCA is not clustering: the direction of most variance can merge groups."""

import numpy as np
from matplotlib.axes import Axes
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from facerec.figures.style import BLACK
from facerec.report.result import Result
from facerec.sheet.common import add_score_histograms, draw_groups, separation
from facerec.sheet.context import Context
from facerec.subspace.pca.estimator import PCA
from facerec.translation import tr, translatable

CENTRES = {"A": (-6.0, -3.0), "B": (2.0, 3.5), "C": (4.0, -0.5)}
GROUP_SIZE, SPREAD = 100, 0.6


def run(context: Context) -> Result:
    question = tr("Does the direction of most variance separate the groups in the data?")
    result = Result("not-clustering", tr("PCA is not clustering"), question)
    result.explain(
        "PCA gives each centred point x coordinates. It looks for components, the rows of W, whose "
        "span is close to the points. k-means gives each point a group, and looks for centres c "
        "that are close to the points. Below, n counts the points and k the centres:"
    )
    result.add_formula(
        r"\min_W \sum_n \Vert x_n - W^{\top} W x_n \Vert^2 "
        r"\qquad \min_{c} \sum_n \min_k \Vert x_n - c_k \Vert^2",
        tr("PCA minimises the distances to a subspace; k-means, those to the nearest centre"),
    )
    groups = np.repeat(list(CENTRES), GROUP_SIZE)
    X = context.rng("clusters").normal([CENTRES[group] for group in groups], SPREAD)
    pca = PCA(2).fit(X)
    scores = pca.transform(X)
    kmeans = KMeans(len(CENTRES), n_init=10, random_state=context.settings.seed)
    on_first, on_points = kmeans.fit_predict(scores[:, :1]), kmeans.fit_predict(X)

    labels = np.array([tr("cluster {name}", name=group) for group in groups])

    def draw_points() -> Axes:
        ax = draw_groups(X, labels)
        for at, dashes in enumerate(("-", ":")):
            ends = np.outer([scores[:, at].min(), scores[:, at].max()], pca.components_[at])
            ax.plot(*(pca.mean_ + ends).T, color=BLACK, ls=dashes, label=f"PC{at + 1}")
        centres = kmeans.cluster_centers_
        ax.plot(*centres.T, "X", color=BLACK, mfc="white", ms=9, label=tr("k-means centre"))
        ax.legend()
        return ax

    result.add_figure(
        "clusters",
        draw_points,
        tr("Three clusters, their two components, and the centres that k-means finds."),
        tr("PC1 points at the far cluster A, and passes between the clusters B and C."),
    )
    alt = tr("On PC1, the humps of B and C lie on top of each other. On PC2 they are apart.")
    add_score_histograms(result, scores, labels, alt)
    apart = separation(scores[groups == "B"], scores[groups == "C"])
    found = {translatable("points"): adjusted_rand_score(groups, on_points)}
    found["PC1"] = adjusted_rand_score(groups, on_first)
    caption = tr("The adjusted Rand index is 1 if the true clusters are found, and 0 for chance.")
    formats = {translatable("k-means on"): "", translatable("adjusted Rand index"): ".2f"}
    result.add_rows("agreement", caption, formats, list(found.items()))

    result.numbers = {"separation": apart, "adjusted_rand_index": found}
    result.headline = tr(
        "Two of three clusters are {apart[0]:.1f} standard deviations apart on PC1, and "
        "{apart[1]:.1f} on PC2.",
        apart=apart,
    )
    result.add_check(
        tr("PC1 merges two clusters."),
        result.headline,
        apart[0] < 1 and apart[1] > 4,
        tr("They must be under 1 apart on PC1, and over 4 on PC2."),
    )
    result.add_check(
        tr("k-means finds all three."),
        tr("Its index is {points:.2f} on the points, and {PC1:.2f} on PC1.", **found),
        found["points"] > 0.95,
        tr("On the points it must exceed 0.95."),
    )
    result.interpret(
        "Imagine each point dropping onto the solid line. The far cluster A makes most of the "
        "variance, so PC1 points at it, and B and C land on the same spot. The histogram of PC1 "
        "therefore has two humps for three clusters. PC2 has less variance, yet it is the one that "
        "parts B from C."
    )
    return result
