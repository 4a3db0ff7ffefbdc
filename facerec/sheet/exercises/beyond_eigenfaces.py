"""Beyond eigenfaces: what labels and learned filters add, and one person against the rest."""

from collections import Counter
from dataclasses import replace

import numpy as np
from sklearn.naive_bayes import GaussianNB

from facerec.errors import warn
from facerec.figures.canvas import blank
from facerec.figures.charts import roc_curves
from facerec.progress import track
from facerec.recognition.evaluation import Evaluation, Roc, majority_baseline, predict_labelled
from facerec.recognition.methods.method import MethodChoice
from facerec.recognition.model import Model
from facerec.recognition.training import fitting
from facerec.report.result import Result
from facerec.report.sections import add_learned_pictures, add_ranking, method_title
from facerec.sheet.common import add_spread, capped
from facerec.sheet.context import Context, SplitData
from facerec.translation import tr, translatable

RIVALS = (
    MethodChoice("eigen"),
    MethodChoice("eigen", whiten=True, metric="cosine"),
    MethodChoice("fisher"),
    MethodChoice("pcanet"),
)
BAYES_COMPONENTS, MOST_PEOPLE, MOST_DIVISIONS = 20, 50, 50


def run(context: Context) -> Result:
    question = tr("PCA never sees the labels. How much better are methods that build on it?")
    result = Result("beyond-eigenfaces", tr("Beyond eigenfaces"), question)
    data = context.faces
    data.require_two_labels()
    result.add_text(data.description)
    given = context.settings.n_components and context.components_up_to(data.rank, data.rank)
    _side_by_side(result, data, given)
    _one_against_the_rest(result, data, given or BAYES_COMPONENTS)
    if context.settings.split:
        _over_divisions(result, context, given)
    return result


def _trained(data: SplitData, count: int | None) -> dict[str, Model]:
    choices = (replace(choice, n_components=count) for choice in track(RIVALS, "Methods"))
    background = False if data.name == "orl" else None  # ORL cannot be its own background
    models = (
        fitting.train(choice, data.train, calibrate=False, background=background)
        for choice in choices
    )
    return {model.choice.flags.removeprefix("--method "): model for model in models}


def _tested(model: Model, data: SplitData) -> Evaluation:
    return Evaluation(data.test.labels, np.array(predict_labelled(model, data.test).answers))


def _over_divisions(result: Result, context: Context, count: int | None) -> None:
    if len(masks := context.test_masks(context.all_faces)) > MOST_DIVISIONS:
        warn(tr("beyond-eigenfaces uses a split of at most {most} divisions", most=MOST_DIVISIONS))
        return
    accuracy: dict[str, list[float]] = {}
    for data in context.divisions(context.all_faces, masks):
        for model in _trained(data, count and min(count, data.rank)).values():
            tested = _tested(model, data)
            accuracy.setdefault(method_title(model.choice), []).append(tested.accuracy)
    add_spread(result, context, accuracy)


def _side_by_side(result: Result, data: SplitData, count: int | None) -> None:
    models = _trained(data, count)
    result.explain(
        "The directions of most variance often show lighting and pose, and not who it is. Fisher's "
        "discriminant starts from the first ℓ PCA scores. B is the covariance matrix of the "
        "people's means, and C is that of the photos around their own person's mean. The best axis "
        "w* is the direction w along which the first varies much and the second little. A small "
        "number γ times the identity matrix I is added to C, so that no axis is trusted only "
        "because a few photos happen to agree on it."
    )
    result.add_formula(
        r"w^* = \arg\max_w\, \frac{w^{\top} B\, w}{w^{\top} (C + \gamma I)\, w}",
        tr("the best w maximises w transposed B w, over w transposed C plus gamma I times w"),
    )
    add_learned_pictures(result, models["fisher"])
    result.explain(
        "PCANet applies PCA to small patches instead, and uses the components as filters, twice "
        "over. It keeps only the signs of the responses, which lighting hardly changes, and counts "
        "their patterns in each region of the face, which a small shift hardly changes."
    )
    add_learned_pictures(result, models["pcanet"])

    found = {name: _tested(model, data) for name, model in models.items()}
    baseline = majority_baseline(data.train.labels, data.test.labels)
    titles = {name: method_title(model.choice) for name, model in models.items()}
    ranked = {titles[name]: (each.accuracy, *each.interval) for name, each in found.items()}
    add_ranking(result, ranked, baseline)
    accuracy = {name: evaluation.accuracy for name, evaluation in found.items()}
    columns = {
        translatable("method"): list(titles.values()),
        "ℓ": [len(model.components) for model in models.values()],
        translatable("accuracy"): list(accuracy.values()),
    }
    result.add_table("methods", tr("Each method's ℓ, and its test accuracy."), columns, ".1%")
    result.numbers |= {"accuracy": accuracy, "majority_baseline": baseline}

    plain, learned = found["eigen"].right, found["pcanet"].right
    mended, spoilt = int(np.sum(learned & ~plain)), int(np.sum(plain & ~learned))
    result.add_check(
        tr("Learned filters recognise more photos than plain eigenfaces do."),
        tr(
            "They mend {mended} of its mistakes, and make {new} new ones.",
            mended=mended,
            new=spoilt,
        ),
        mended > spoilt or learned.all(),
        tr("They must make fewer mistakes, or none at all."),
    )
    result.headline = tr(
        "On {name}, eigenfaces name {eigen:.1%} of the test photos correctly, Fisherfaces "
        "{fisher:.1%} and PCANet {pcanet:.1%}.",
        name=data.name,
        eigen=accuracy["eigen"],
        fisher=accuracy["fisher"],
        pcanet=accuracy["pcanet"],
    )
    result.interpret(
        "In the bar chart, a difference between two methods is certain only if their intervals "
        "hardly overlap. Eigenfaces compare photos pixel by pixel, so a turn of the head counts as "
        "much as another face. Fisherfaces learn from the labels which differences to ignore, and "
        "PCANet ignores small shifts by design."
    )


def _one_against_the_rest(result: Result, data: SplitData, chosen: int) -> None:
    result.add_heading(tr("One person against the rest"))
    train, test = data.train, data.test
    tested = set(test.labels)
    photos = Counter(label for label in train.labels.tolist() if label in tested)
    people = [person for person, count in photos.most_common(MOST_PEOPLE) if count >= 2]
    if len(tested) < 2 or not people:
        result.explain("It takes a person with two training photos, and two people to test.")
        return
    result.explain(
        "We now ask of a photo only whether it shows one given person. Gaussian naive Bayes treats "
        "its scores z, numbered k = 1, …, ℓ, as independent. It fits a normal density p to each: "
        "with mean μ and standard deviation σ for this person, and with m and s for everyone else. "
        "P is this person's share of the training photos. The claim that the photo shows the "
        "person passes if the log odds exceed a threshold t:"
    )
    result.add_formula(
        r"\log\frac{P}{1 - P} + \sum_{k=1}^{\ell} \log"
        r"\frac{p(z_k;\ \mu_k, \sigma_k)}{p(z_k;\ m_k, s_k)} > t",
        tr("the log prior odds plus the summed log ratios of the two densities exceed t"),
    )
    # One person has too few test photos for a curve, so each takes a turn.
    is_true = np.array([test.labels == person for person in people])
    curves = {}
    for count in capped((1, min(2, chosen), chosen), data.rank):
        known, new = data.scores(train.matrix, count), data.scores(test.matrix, count)
        fits = (GaussianNB().fit(known, train.labels == person) for person in people)
        odds = np.array([np.diff(fit.predict_joint_log_proba(new))[:, 0] for fit in fits])
        curves[count] = Roc.of(odds[is_true], odds[~is_true])
    named = {
        tr("ℓ={count}: area {roc.area:.3f}", count=count, roc=roc): (
            roc.false_rates,
            roc.true_rates,
        )
        for count, roc in curves.items()
    }
    areas = {count: roc.area for count, roc in curves.items()}
    result.add_figure(
        "roc",
        lambda: roc_curves(named, ax=blank()),
        tr(
            "The receiver operating characteristic (ROC), as the threshold t falls. Each test "
            "photo is claimed for each of {people} people in turn, which makes {true:,} true "
            "claims and {false:,} false ones.",
            people=len(people),
            true=is_true.sum(),
            false=np.sum(~is_true),
        ),
        tr("Stepped curves that rise from left to right, with a curve for chance below them."),
    )
    most = max(areas)
    result.numbers["one_against_the_rest"] = {"people": len(people), "roc_area": areas}
    result.add_check(
        tr("Naive Bayes on the scores rates true claims above false ones."),
        tr("At ℓ={most} the area is {area:.3f}; chance gives 0.5.", most=most, area=areas[most]),
        areas[most] > 0.75,
        tr("The area must exceed 0.75."),
    )
    result.interpret(
        "In the ROC figure, go up from 1% of false claims, and read off how many true ones pass at "
        "that price. The area under a curve is the chance that a true claim is rated above a false "
        "one. Accuracy would mislead here, because always answering no is right for {share:.1%} of "
        "the claims.",
        share=np.mean(~is_true),
    )
