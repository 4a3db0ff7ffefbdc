"""Training on a real Dask scheduler, with worker processes on loopback."""

import os
import socket
import sys
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from facerec import FacerecError, Recognizer, load_dataset
from facerec.recognition.training import dask_scheduler
from facerec.recognition.training.dask_scheduler import on_cluster, on_workers
from facerec.recognition.training.design_matrix import DesignMatrix, pixels

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.filterwarnings("ignore::facerec.FacerecWarning")


def fit_and_score(dataset, features, wanted, solver="auto"):
    matrix = DesignMatrix(dataset, features, solver)
    pca = matrix.fit(wanted)
    return pca, matrix.scores(pca, np.float32)


def loopback(workers):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=60,
    )


@pytest.fixture(scope="module")
def address():
    with loopback(2) as workers:
        yield workers.scheduler_address


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faces")
    for number, image in enumerate(np.random.default_rng(0).integers(0, 256, (300, 20, 20), "u1")):
        Image.fromarray(image).save(folder / f"{'abc'[number % 3]}_{number:04}.png")
    return folder


@pytest.mark.parametrize(
    ("size", "solver"),
    [("4x4", "auto"), ("20x20", "auto"), ("20x20", "randomized")],
    ids=["tall", "wide", "randomized"],
)
def test_workers_read_the_files_and_give_the_local_model(address, folder, size, solver, tmp_path):
    def noting_the_process(images):
        (tmp_path / str(os.getpid())).touch()
        return np.sqrt(images.reshape(len(images), -1), dtype=np.float32)

    with on_cluster(address):
        pca, scores = fit_and_score(
            load_dataset(folder, size=size), noting_the_process, 5, solver=solver
        )
    assert {int(path.name) for path in tmp_path.iterdir()} - {os.getpid()}
    local, local_scores = fit_and_score(
        load_dataset(folder, size=size), noting_the_process, 5, solver=solver
    )
    assert_allclose(pca.components_, local.components_, atol=1e-10)
    assert_allclose(scores, local_scores, atol=1e-5)


def test_the_saved_model_predicts_as_the_local_one(address, mnist):
    train, test = mnist[0].subset(slice(4000)), mnist[1].subset(slice(200))
    with on_cluster(address):
        model = Recognizer(n_components=20).fit(train)
    assert model.match(test) == Recognizer(n_components=20).fit(train).match(test)


def test_a_workers_error_is_ours(address):
    def refuse(_):
        raise FacerecError("a.png: is no image")

    with on_cluster(address), pytest.raises(FacerecError, match=r"^a\.png: is no image$"):
        list(on_workers(refuse, [1, 2]))


def test_a_worker_may_die_midway(address, folder, tmp_path):
    dataset, here = load_dataset(folder, size="4x4"), os.getpid()
    fatal, grave = dataset.images[150], tmp_path / "died"

    def dying_once(images):
        if os.getpid() != here and (images == fatal).all(axis=(1, 2)).any() and not grave.exists():
            grave.touch()
            os._exit(1)
        return images.reshape(len(images), -1)

    with on_cluster(address):
        pca, scores = fit_and_score(dataset, dying_once, 5)
    local, local_scores = fit_and_score(dataset, pixels, 5)
    assert grave.exists()
    assert_array_equal(pca.components_, local.components_)
    assert_array_equal(scores, local_scores)


def test_a_job_that_kills_every_worker_is_an_error():
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        loopback(1) as workers,
        pytest.raises(FacerecError, match="killed"),
        on_cluster(workers.scheduler_address),
    ):
        list(on_workers(os._exit, [1]))


def test_losing_the_scheduler_is_an_error():
    with (
        loopback(1) as workers,
        pytest.raises(FacerecError, match="lost the scheduler"),
        on_cluster(workers.scheduler_address),
    ):
        for _ in on_workers(time.sleep, [0.1] * 50):
            workers.close()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(dask_scheduler, "PATIENCE_SECONDS", 0.5)


def test_an_unreachable_scheduler_is_named(impatient):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(FacerecError, match=f"^{address}: cannot reach"), on_cluster(address):
            pass


def test_a_scheduler_without_workers_is_named(impatient):
    with (
        loopback(0) as alone,
        pytest.raises(FacerecError, match="has no workers"),
        on_cluster(alone.scheduler_address),
    ):
        pass


@pytest.mark.parametrize("address", ["", "tcp://127.0.0.1:port", "pigeon://127.0.0.1:1"])
def test_a_malformed_address_is_refused(address, impatient):
    with pytest.raises(FacerecError, match="scheduler"), on_cluster(address):
        pass


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(FacerecError, match=r'pip install "\.\[dask\]"'), on_cluster("unused"):
        pass
