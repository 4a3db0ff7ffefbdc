import pytest

import facerec
from facerec.recognition.methods.method import MethodChoice
from facerec.recognition.model_file import encoded
from facerec.workflows import demo


@pytest.fixture
def trainings(monkeypatch, tmp_path, orl):
    """Puts a small demo in place, and lists each time that it is trained."""
    asked = []

    def small():
        asked.append("small")
        return MethodChoice(n_components=3), orl[0].subset(range(15))

    monkeypatch.setitem(demo.DEMO, "small", small)
    monkeypatch.setattr(demo, "cache_folder", lambda: tmp_path / "cache" / "facerec")
    return asked


def test_a_demo_is_trained_once_and_again_if_its_file_is_damaged(trainings):
    first, second = demo.demo_model("small"), demo.demo_model("small")
    assert len(trainings) == 1 and encoded(second) == encoded(first)
    (file,) = demo.cache_folder().glob("*.model")
    file.write_bytes(file.read_bytes()[:1000])
    assert encoded(demo.demo_model("small")) == encoded(first) and len(trainings) == 2


def test_a_demo_works_without_a_cache_folder(trainings, tmp_path):
    (tmp_path / "cache").write_text("a file in the folder's way")
    with pytest.warns(facerec.FacerecWarning, match="trained again"):
        assert list(demo.demo_model("small").labels) == ["s1", "s2", "s3"]
