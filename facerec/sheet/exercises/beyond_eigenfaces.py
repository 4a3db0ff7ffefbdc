"""Beyond eigenfaces: what labels and learned filters add, and one person against the rest."""

from collections import Counter
from dataclasses import replace

import numpy as np
from sklearn.naive_bayes import GaussianNB

from facerec.errors import TooLittleDataError
from facerec.figures.canvas import blank
from facerec.figures.charts import roc_curves
from facerec.progress import track
from facerec.recognition.evaluation import Evaluation, Roc, majority_baseline, predict_labelled
from facerec.recognition.methods.method import MethodChoice
from facerec.recognition.training import fitting
from facerec.report.result import Result
from facerec.report.sections import add_learned_pictures, add_ranking
from facerec.sheet.common import capped
from facerec.sheet.context import Context, SplitData
from facerec.translation import tr, tr_plural, translatable

RIVALS = (
    MethodChoice("eigen"),
    MethodChoice("eigen", whiten=True, metric="cosine"),
    MethodChoice("fisher"),
    MethodChoice("pcanet"),
)
BAYES_COMPONENTS = 20


def run(context: Context) -> Result:
    question = tr(
        "PCA never sees the labels. How much better do methods that build on it recognise?"
    )
    result = Result("beyond-eigenfaces", tr("Beyond eigenfaces"), question)
    data = context.faces
    if len(set(data.train.labels)) < 2:
        raise TooLittleDataError(f"{data.name}: telling people apart takes two of them")
    result.add_text(data.description)
    given = context.settings.n_components and context.components_up_to(data.rank, data.rank)
    _side_by_side(result, data, given)
    _one_against_the_rest(result, data, given or BAYES_COMPONENTS)
    return result


def _side_by_side(result: Result, data: SplitData, count: int | None) -> None:
    models = {
        choice.flags.removeprefix("--method "): fitting.train(
            replace(choice, n_components=count), data.train, calibrate=False
        )
        for choice in track(RIVALS, "Methods")
    }
    result.add_text(
        tr(
            "The directions of most variance often show lighting and pose, and not who it is. "
            "Fisher's discriminant takes the PCA scores, and finds the axes w on which people's "
            "means lie far apart (the scatter B) while each person's photos lie close (the "
            "scatter W). The γ keeps it from trusting an axis on which few photos happen to agree."
        )
    )
    result.add_formula(
        r"w^* = \arg\max_w\, \frac{w^{\top} B\, w}{w^{\top} (W + \gamma I)\, w}",
        tr("the best w maximises w transposed B w, over w transposed W plus gamma I times w"),
    )
    add_learned_pictures(result, models["fisher"])
    result.add_text(
        tr(
            "PCANet applies PCA to small patches instead, and uses the components as filters, "
            "twice over. It keeps only the signs of the responses, which lighting hardly changes, "
            "and counts their patterns in each region of the face, which a small shift hardly "
            "changes."
        )
    )
    add_learned_pictures(result, models["pcanet"])

    found = {
        name: Evaluation(data.test.labels, np.array(predict_labelled(m, data.test).answers))
        for name, m in models.items()
    }
    baseline = majority_baseline(data.train.labels, data.test.labels)
    add_ranking(result, {name: (e.accuracy, *e.interval) for name, e in found.items()}, baseline)
    accuracy = {name: evaluation.accuracy for name, evaluation in found.items()}
    columns = {
        translatable("method"): list(models),
        "ℓ": [len(model.components) for model in models.values()],
        translatable("accuracy"): list(accuracy.values()),
    }
    result.add_table(
        "methods", tr("Each method's ℓ, and its accuracy on the test photos."), columns, ".1%"
    )
    result.numbers |= {"accuracy": accuracy, "majority_baseline": baseline}

    plain, learned = found["eigen"].right, found["pcanet"].right
    mended, spoilt = int(np.sum(learned & ~plain)), int(np.sum(plain & ~learned))
    result.add_check(
        tr("Learned filters recognise more photos than plain eigenfaces do."),
        tr(
            "They name {pcanet:.1%} correctly, against {eigen:.1%}.",
            pcanet=accuracy["pcanet"],
            eigen=accuracy["eigen"],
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
    result.reading.append(result.headline)
    if mended or spoilt:
        result.reading.append(
            tr(
                "PCANet is right about {mended} that eigenfaces get wrong, and wrong about "
                "{spoilt} that they get right.",
                mended=_photos(mended),
                spoilt=_photos(spoilt),
            )
        )


def _photos(count: int) -> str:
    return tr_plural("{count:,} photo", "{count:,} photos", count)


def _one_against_the_rest(result: Result, data: SplitData, chosen: int) -> None:
    result.add_heading(tr("One person against the rest"))
    train, test = data.train, data.test
    tested = set(test.labels)
    ranked = Counter(label for label in train.labels.tolist() if label in tested).most_common(1)
    if len(tested) < 2 or not ranked or ranked[0][1] < 2:
        result.add_text(tr("It takes a person with two training photos, and two people to test."))
        return
    person, photos = ranked[0]
    is_own = test.labels == person
    result.add_text(
        tr(
            "We now ask of each photo only whether it shows {person}, who has {photos:,} of the "
            "{train_count:,} training photos. Gaussian naive Bayes treats the scores z as "
            "independent, and fits a normal density to each of them: with mean μ and standard "
            "deviation σ for this person, and with m and s for everyone else. A photo passes if "
            "its log odds exceed a threshold t.",
            person=person,
            photos=photos,
            train_count=len(train),
        )
    )
    own, rest = tr("own"), tr("rest")
    result.add_formula(
        rf"\log\frac{{P(\mathrm{{{own}}})}}{{P(\mathrm{{{rest}}})}} "
        r"+ \sum_{k=1}^{\ell} \log"
        r"\frac{\mathcal{N}(z_k;\ \mu_k, \sigma_k^2)}{\mathcal{N}(z_k;\ m_k, s_k^2)} > t",
        tr(
            "the log prior odds plus the sum over the scores of the log ratio of two normal "
            "densities exceeds the threshold t"
        ),
    )
    curves = {}
    for count in capped((1, min(2, chosen), chosen), data.rank):
        bayes = GaussianNB().fit(data.scores(train.matrix, count), train.labels == person)
        odds = np.diff(bayes.predict_joint_log_proba(data.scores(test.matrix, count)))[:, 0]
        curves[count] = Roc.of(odds[is_own], odds[~is_own])
    named = {
        tr("ℓ={count}: area {area:.3f}", count=count, area=roc.area): (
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
            "The ROC curve, as the threshold falls. The true claims are the {own:,} test photos "
            "of {person}, and the false ones the other {others:,}.",
            own=is_own.sum(),
            person=person,
            others=np.sum(~is_own),
        ),
        tr(
            "{curve_count} stepped curves, with areas of up to {highest_area:.2f}.",
            curve_count=len(curves),
            highest_area=max(areas.values()),
        ),
    )
    most = max(areas)
    result.numbers["one_against_the_rest"] = {"person": person, "roc_area": areas}
    result.add_check(
        tr("Naive Bayes on the scores rates this person's photos above the others'."),
        tr(
            "At ℓ={most} the area under the curve is {areas:.3f}; chance gives 0.5.",
            most=most,
            areas=areas[most],
        ),
        areas[most] > 0.75,
        tr("The area must exceed 0.75."),
    )
    result.reading.append(
        tr(
            "The area under the curve, {areas:.3f} at ℓ={most}, is the chance that a photo of "
            "{person} is rated above a photo of someone else. Unlike accuracy, it does not depend "
            "on how rare the person is: always answering no is right for {share:.1%} of the test "
            "photos.",
            areas=areas[most],
            most=most,
            person=person,
            share=np.mean(~is_own),
        )
    )
