import pytest

from domain.use_cases.files.citations import numbers_in


@pytest.mark.parametrize(
    ("answer", "numbers"),
    [
        ("So [1, page 3].", {1}),
        ("So [1; 2] and [4, pp. 7-9].", {1, 2, 4}),
        ("So [Source 1], [sources 2 and 3], [Passage #5].", {1, 2, 3, 5}),
        ("So [2 (p. 4)][6].", {2, 6}),
        ("[3 days later], [2024], [1.5], [page 2] and [1](https://example.com)", set()),
    ],
)
def test_a_citation_is_found_in_the_forms_that_models_write(answer, numbers):
    assert numbers_in(answer) == numbers
