"""The German catalogue matches the source, and the language never outlasts its block."""

from string import Formatter

import pytest
from babel.messages.pofile import read_po

from facerec.errors import FacerecError
from facerec.translation import CATALOGUES, in_language, local_number, tr, translatable, translated
from facerec.translation.__main__ import messages_in_source


@pytest.fixture(scope="module")
def entries():
    with (CATALOGUES / "de.po").open("rb") as file:
        return [entry for entry in read_po(file) if entry.id]


def forms(text):
    return [text] if isinstance(text, str) else list(text)


def fields(text):
    return {(name, spec) for _, name, spec, _ in Formatter().parse(text) if name is not None}


def test_no_entry_is_missing_or_stale(entries):
    """If this fails, run `python -m facerec.translation` and translate the new entries."""
    assert {entry.id for entry in entries} == {m.id for m in messages_in_source() if m.id}
    assert [entry.id for entry in entries if entry.fuzzy or not all(forms(entry.string))] == []


def test_a_translation_has_the_fields_of_its_original(entries):
    for entry in entries:
        for english, german in zip(forms(entry.id), forms(entry.string), strict=True):
            assert fields(english) == fields(german), english


def test_numbers_and_text_follow_the_block():
    message = "On the pixels, the accuracy is {accuracy:.1%}."
    with in_language("de"):
        assert local_number(-1234.5, ",.2f") == "-1.234,50"
        assert "88,5\xa0%" in tr(message, accuracy=0.885)
        name = translatable("noisy, σ={sigma:g}", sigma=0.5)
        assert (name, translated(name)) == ("noisy, σ=0.5", "verrauscht, σ=0,5")
        assert translated("accuracy") == "accuracy"  # a user's label that happens to be a message
    assert tr(message, accuracy=0.885) == "On the pixels, the accuracy is 88.5%."
    with pytest.raises(FacerecError, match="choose from en, de"), in_language("fr"):
        pass
