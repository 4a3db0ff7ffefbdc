"""Scaling: PCA follows the units, unless the columns are standardised."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_wine

from facerec import figures
from facerec.figures.canvas import panels
from facerec.figures.maps import component_names
from facerec.report.result import Result, by_column
from facerec.sheet.common import check_equal
from facerec.sheet.context import Context
from facerec.subspace.embedding.methods import neighbor_agreement
from facerec.subspace.pca.estimator import PCA
from facerec.translation import tr, translatable, translated

CHANGED, FACTOR = "magnesium", 1000


def run(context: Context) -> Result:
    result = Result(
        "scaling", tr("Scaling"), tr("Does PCA care in which unit a column is measured?")
    )
    wine = load_wine()
    columns, labels = (
        wine.feature_names,
        np.array([tr("cultivar {number}", number=t + 1) for t in wine.target]),
    )
    changed = wine.data * np.where(np.array(columns) == CHANGED, FACTOR, 1)
    result.add_text(
        tr(
            "scikit-learn's wine table (Forina and others, UCI) has {column_count} measurements "
            "of {label_count} wines. We write {changed} in a unit {factor:,} times smaller. The "
            "wines are the same, but a variance grows with the square of the factor c. "
            "Standardising a column x by its mean μ and its standard deviation s removes every "
            "unit:",
            column_count=len(columns),
            label_count=len(labels),
            changed=CHANGED,
            factor=FACTOR,
        )
    )
    result.add_formula(
        r"\mathrm{Var}(c\,x_j) = c^2\,\mathrm{Var}(x_j) \qquad "
        r"\tilde{x}_j = \dfrac{x_j - \mu_j}{s_j}",
        tr(
            "multiplying a column by c multiplies its variance by c squared; standardising "
            "subtracts the mean and divides by the standard deviation"
        ),
    )
    cases = {
        translatable("as given"): (wine.data, False),
        translatable("{changed} × {factor:,}", changed=CHANGED, factor=FACTOR): (changed, False),
        translatable("standardised"): (wine.data, True),
        translatable("{changed} × {factor:,}, standardised", changed=CHANGED, factor=FACTOR): (
            changed,
            True,
        ),
    }
    rows, maps, axis_names = [], [], []
    for name, (X, scale) in cases.items():
        pca = PCA(2, scale=scale).fit(X)
        maps.append(pca.transform(X))
        shares, weights = pca.explained_variance_ratio_, pca.components_[0] ** 2
        axis_names.append(component_names(shares, 2))
        agreement = neighbor_agreement(maps[-1], labels)
        rows.append((name, shares[0], columns[weights.argmax()], weights.max(), agreement))

    def draw() -> Figure:
        figure, axes = panels(len(cases), height=2.3)
        for ax, title, points, names in zip(axes, cases, maps, axis_names, strict=True):
            figures.score_map(points, labels, axis_names=names, ax=ax).set_title(translated(title))
        return figure

    result.add_figure(
        "maps",
        draw,
        tr("The wines on their first two components. Note the scales of the axes."),
        tr("Two different maps with mixed cultivars, above two identical maps with three groups."),
    )
    names = [
        translatable("table"),
        translatable("PC1 explains"),
        translatable("its main column"),
        translatable("that column's weight"),
        translatable("neighbour accuracy"),
    ]
    caption = tr(
        "A weight is a squared loading. The accuracy is of the nearest other wine on the map."
    )
    result.add_table("cases", caption, by_column(names, rows), ".1%")

    keys = ("pc1_share", "main_column", "weight", "neighbour_accuracy")
    result.numbers = {name: dict(zip(keys, rest, strict=True)) for name, *rest in rows}
    given, rescaled, standardised, _ = result.numbers.values()
    takeover = tr(
        "PC1 is {weight:.2%} {main_column} as given, and {new_weight:.2%} {new_column} after one "
        "change of unit.",
        weight=given["weight"],
        main_column=given["main_column"],
        new_weight=rescaled["weight"],
        new_column=rescaled["main_column"],
    )
    result.add_check(
        tr("A change of unit takes over PC1."),
        takeover,
        given["main_column"] != CHANGED == rescaled["main_column"] and rescaled["weight"] > 0.99,
        tr("Afterwards {changed} must weigh over 99%.", changed=CHANGED),
    )
    check_equal(
        result,
        tr("Standardised, both tables give the same scores."),
        np.abs(maps[2] - maps[3]).max(),
    )
    result.headline = takeover
    result.reading.append(
        tr(
            "{takeover} Standardised, no column weighs over {weight:.0%}, and the neighbour "
            "accuracy goes from {before:.0%} to {after:.0%}. Standardise columns that have "
            "different units. Pixels share one unit, and are left alone.",
            takeover=takeover,
            weight=standardised["weight"],
            before=given["neighbour_accuracy"],
            after=standardised["neighbour_accuracy"],
        )
    )
    return result
