import pytest

from nmt.text.languages import Direction
from nmt.text.numbers import in_notation, times_written


@pytest.mark.parametrize(
    ("languages", "number", "translation", "times"),
    [
        ("en de", "1,000.5", "1.000,5 m", 1),
        ("en fr", "1,000.5", "1 000,5 m", 1),
        ("en de", "3.141", "3141", 0),
        ("en de", "3.5", "35", 0),
        ("en de", "42", "42 42", 2),
        ("en de", "42", "4222", 0),
        ("en de", "-5", "5", 0),
        ("en de", "3rd", "das 3. Mal", 1),
        ("en de", "5%", "5", 0),
        ("en de", "20°C", "20°", 0),
        ("en de", "10:30", "10.30 Uhr", 1),
        ("en de", "1/2", "2/1", 0),
        ("en hi", "1,000,000", "१०,००,०००", 1),
        ("zh en", "３", "has 3", 1),
        ("zh en", "3万", "30,000", 1),
        ("zh en", "300万", "3 million", 1),
        ("zh en", "300万", "300 million", 0),
        ("en zh", "3", "300万", 1),
        ("en de", "1,500km", "1,500 km", 0),
        ("en de", "$1,500", "1.500 $", 1),
        ("en de", "2.5kg", "2.5 kg", 1),
        ("en de", "100", "2020 100", 1),
        ("en de", "10–20", "10-20", 1),
        ("ar en", "٥٠٪", "50%", 1),
    ],
)
def test_a_number_is_known_by_its_value(languages, number, translation, times):
    assert times_written(number, translation, Direction(*languages.split())) == times


@pytest.mark.parametrize(
    ("languages", "number", "is_quantity", "written"),
    [
        ("en de", "1,500", False, "1.500"),
        ("en de", "$1,000.50", True, "$1.000,50"),
        ("en de", "2.5", True, "2,5"),
        ("en de", "3.11", False, "3.11"),
        ("en de", "3.141", False, "3,141"),
        ("en de", "1.2.3", True, "1.2.3"),
        ("de en", "1.500,25", False, "1,500.25"),
        ("ru en", "2,5", True, "2.5"),
        ("en zh", "1,500.5", True, "1,500.5"),
        ("en xx-unknown", "1,500", True, "1,500"),
        ("zh de", "3.5万", True, "35.000"),
        ("ar en", "٤٢", True, "42"),
        ("ar de", "١٬٥٠٠٫٥", True, "1.500,5"),
        ("ar zh", "٣٫٥٪", True, "3.5%"),
        ("en de", "900-1,500", False, "900-1.500"),
        ("en de", "1.5–2.5", True, "1,5–2,5"),
        ("en de", "2.100-1", False, "2.100-1"),
    ],
)
def test_a_number_takes_the_targets_notation(languages, number, is_quantity, written):
    assert in_notation(number, Direction(*languages.split()), is_quantity) == written
