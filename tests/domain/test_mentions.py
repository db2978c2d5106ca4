import json

import pytest

from domain.records.errors import JazzError
from domain.use_cases.governance.mentions import Mentions


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Zoë Ames", "Call ZOE\n  AMES."),
        ("zoe ames", "**Zoë** Ames’s invoice"),
        ("Zoë Ames", "zoe.ames@example.com"),
        ("Zoë Ames", "Zoe_Ames.pdf"),
        ("O'Brien", "Ｏ’Ｂrien"),
        ("Zoë Ames", json.dumps({"note": "To:\nZoë Ames"})),
        ("Zoë Ames", json.dumps({"text": json.dumps({"note": "To:\nZoë\nAmes"})})),
        ("Zoë Ames", "/customers?name=Zo%C3%AB%20Ames"),
        ("Zoë O'Brien", "<td>Zo&euml;&nbsp;O&#39;Brien</td>"),
        ("田中", "昨日田中さんに電話した"),
        ("김민수", "김민수는 늦었다"),
        ("Ames", "请联系Ames先生"),
        ("nadia", "C:\\nadia\\notes"),
    ],
)
def test_a_name_is_found_however_it_is_written(name, text):
    assert Mentions(["Someone Else", name]).among([None, "Hello", text])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Ames", "James names games"),
        ("Zoë Ames", "Zoë Smith and Tom Ames"),
        ("Ann", "Anna"),
        ("राम", "रामू"),
        ("42", "1420"),
        pytest.param("Ames", "&#" + "9" * 5_000, id="too long for a number"),
    ],
)
def test_part_of_a_word_or_of_two_other_names_is_no_mention(name, text):
    assert not Mentions([name]).among([text])


@pytest.mark.parametrize("name", ["", " ", "%", "\u0301", "a\0"])
def test_a_name_without_words_is_refused_since_it_would_match_everything(name):
    with pytest.raises(JazzError):
        Mentions([name])
