"""PCA is not clustering: the direction of most variance can merge groups."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from facerec import figures
from facerec.figures.canvas import panels
from facerec.report.result import Result
from facerec.sheet.common import separation
from facerec.sheet.context import Context
from facerec.subspace.pca.estimator import PCA
from facerec.translation import tr, translatable

CENTRES = {"A": (-6.0, -3.0), "B": (2.0, 3.5), "C": (4.0, -0.5)}
GROUP_SIZE, SPREAD = 100, 0.6


def run(context: Context) -> Result:
    question = tr("Does the direction of most variance separate the groups in the data?")
    result = Result("not-clustering", tr("PCA is not clustering"), question)
    result.add_text(
        tr(
            "PCA gives each centred point x coordinates, and looks for components W whose span is "
            "close to the points. k-means gives each point a group, and looks for centres c that "
            "are close to them:"
        )
    )
    against = tr("against")
    result.add_formula(
        r"\min_W \sum_n \Vert x_n - W^{\top} W x_n \Vert^2 "
        rf"\qquad \mathrm{{{against}}} \qquad "
        r"\min_{c} \sum_n \min_k \Vert x_n - c_k \Vert^2",
        tr(
            "PCA minimises the distances to a subspace; k-means, the distances to the nearest "
            "centre"
        ),
    )
    groups = np.repeat(list(CENTRES), GROUP_SIZE)
    X = context.rng("clusters").normal([CENTRES[group] for group in groups], SPREAD)
    scores = PCA(2).fit_transform(X)
    kmeans = KMeans(len(CENTRES), n_init=10, random_state=context.settings.seed)
    on_first, on_points = kmeans.fit_predict(scores[:, :1]), kmeans.fit_predict(X)

    def draw() -> Figure:
        figure, axes = panels(3, height=2.3, narrowest=1.5)
        for at, ax in enumerate(axes[:2]):
            figures.score_map(X, values=scores[:, at], axis_names=("x₁", "x₂"), key=None, ax=ax)
            figure.colorbar(
                ax.collections[0], location="top", label=tr("score on PC{number}", number=at + 1)
            )
        figures.score_map(X, on_points, axis_names=("x₁", "x₂"), key=None, ax=axes[2])
        axes[2].set_title(tr("k-means group"))
        for ax in axes:
            ax.set(xlim=(-9.5, 7), ylim=(-6, 8))
            for group, (x, y) in CENTRES.items():
                ax.text(x - 1.9, y + 0.6, group, weight="bold", ha="right")
        return figure

    result.add_figure(
        "clusters",
        draw,
        tr("Three clusters, coloured in three ways."),
        tr("By PC1, clusters B and C have the same colour. By PC2 and by k-means they differ."),
    )
    apart = separation(scores[groups == "B"], scores[groups == "C"])
    found = {translatable("points"): adjusted_rand_score(groups, on_points)}
    found["PC1"] = adjusted_rand_score(groups, on_first)
    columns = {
        translatable("k-means on"): list(found),
        translatable("adjusted Rand index"): list(found.values()),
    }
    result.add_table(
        "agreement", tr("Agreement with the true clusters; 1 is perfect."), columns, ".2f"
    )

    result.numbers = {"separation": apart, "adjusted_rand_index": found}
    result.headline = tr(
        "Two of three clusters are {on_first:.1f} standard deviations apart on PC1, and "
        "{on_second:.1f} on PC2.",
        on_first=apart[0],
        on_second=apart[1],
    )
    result.add_check(
        tr("PC1 merges two clusters."),
        result.headline,
        apart[0] < 1 and apart[1] > 4,
        tr("They must be under 1 apart on PC1, and over 4 on PC2."),
    )
    agreement = tr(
        "Its agreement is {points:.2f} on the points, and {pc1:.2f} on PC1.",
        points=found["points"],
        pc1=found["PC1"],
    )
    result.add_check(
        tr("k-means finds all three."),
        agreement,
        found["points"] > 0.95,
        tr("On the points it must exceed 0.95."),
    )
    result.reading.append(
        tr(
            "{headline} The far cluster makes most of the variance, so PC1 points at it. Keeping "
            "PC1 alone throws away what k-means needs. {agreement}",
            headline=result.headline,
            agreement=agreement,
        )
    )
    return result
