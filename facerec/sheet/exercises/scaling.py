"""Scaling: PCA follows the units, unless the columns are standardised."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_wine

from facerec import figures
from facerec.figures.canvas import panels
from facerec.figures.maps import component_names
from facerec.report.result import Result
from facerec.sheet.common import check_equal
from facerec.sheet.context import Context
from facerec.subspace.embedding.methods import neighbor_agreement
from facerec.subspace.pca.estimator import PCA
from facerec.translation import tr, translatable, translated

CHANGED, FACTOR = translatable("magnesium"), 1000
# The other columns that can lead PC1
LEADING = (translatable("proline"), translatable("flavanoids"))


def run(context: Context) -> Result:
    question = tr("Does PCA care in which unit a column is measured?")
    result = Result("scaling", tr("Scaling"), question)
    wine = load_wine()
    named = {name: name for name in (CHANGED, *LEADING)}
    columns = [named.get(name, name) for name in wine.feature_names]
    labels = np.array([tr("cultivar {number}", number=t + 1) for t in wine.target])
    changed = wine.data * np.where(np.array(columns) == CHANGED, FACTOR, 1)
    result.explain(
        "scikit-learn's wine table (Forina and others, UCI) has {column_count} measurements of "
        "{label_count} wines. We write {changed} in a unit {factor:,} times smaller. The wines are "
        "the same, but multiplying a column x by a factor c multiplies its variance, Var, by c². "
        "To standardise column number j, we subtract its mean μ and divide by its standard "
        "deviation s. The result, written x with a tilde, has no unit:",
        column_count=len(columns),
        label_count=len(labels),
        changed=CHANGED,
        factor=FACTOR,
    )
    result.add_formula(
        r"\mathrm{Var}(c\,x_j) = c^2\,\mathrm{Var}(x_j) \qquad "
        r"\tilde{x}_j = \dfrac{x_j - \mu_j}{s_j}",
        tr("a factor c multiplies the variance by c squared; x tilde is x minus mu, over s"),
    )
    factor = translatable("{changed} × {factor:,}", changed=CHANGED, factor=FACTOR)
    cases = {
        translatable("as given"): (wine.data, False),
        factor: (changed, False),
        translatable("standardised"): (wine.data, True),
        translatable("{table}, standardised", table=factor): (changed, True),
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
    formats = {translatable("table"): "", translatable("PC1 explains"): ".1%"}
    formats |= {translatable("its main column"): "", translatable("that column's weight"): ".1%"}
    formats[translatable("neighbour accuracy")] = ".1%"
    caption = tr(
        "A column's weight is the square of its entry in PC1, and the weights add up to 100%. The "
        "neighbour accuracy is how often the nearest other wine on the map is of the same "
        "cultivar."
    )
    result.add_rows("cases", caption, formats, rows)

    keys = ("pc1_share", "main_column", "weight", "neighbour_accuracy")
    result.numbers = {name: dict(zip(keys, rest, strict=True)) for name, *rest in rows}
    given, rescaled, *_ = result.numbers.values()
    result.headline = tr(
        "PC1 is {weight:.2%} {main_column} as given, and {new_weight:.2%} {new_column} after one "
        "change of unit.",
        weight=given["weight"],
        main_column=given["main_column"],
        new_weight=rescaled["weight"],
        new_column=rescaled["main_column"],
    )
    result.add_check(
        tr("A change of unit takes over PC1."),
        result.headline,
        given["main_column"] != CHANGED == rescaled["main_column"] and rescaled["weight"] > 0.99,
        tr("Afterwards {changed} must weigh over 99%.", changed=CHANGED),
    )
    gap = np.abs(maps[2] - maps[3]).max()
    check_equal(result, tr("Standardised, both tables give the same scores."), gap)
    result.interpret(
        "In the two maps that are not standardised, read the scale of PC1. PCA seeks variance, so "
        "the column with the largest numbers becomes PC1, whatever it says about the wine. The two "
        "standardised maps are the same, and they part the cultivars. So standardise columns that "
        "have different units. Pixels share one unit, and are left alone."
    )
    return result
