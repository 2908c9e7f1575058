"""Whether a translation that a model wrote is fit to be trained on."""

from nmt.text.repeats import repeats

_WIDEST_RATIO = 2.5  # between a translation's length and the usual one
_RUN, _LEAST_NEW_RUNS = 4, 0.8  # a translation loops if a smaller share of its runs of so many pieces is new


def is_sound(translation: list[int], original: list[int], length_ratio: float) -> bool:
    """Neither a copy, nor far too short or too long, nor a loop."""
    usual = length_ratio * len(original) + 2  # a few pieces more or less mean nothing
    runs = max(0, len(translation) - _RUN + 1)
    return (
        translation != original
        and usual / _WIDEST_RATIO <= len(translation) + 2 <= usual * _WIDEST_RATIO
        and runs - len(repeats(translation, _RUN)) >= _LEAST_NEW_RUNS * runs
    )
