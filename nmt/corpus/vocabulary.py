"""The tokenizer of a prepared corpus: how large it is, and which text it is learned from."""

import logging
from collections import defaultdict
from collections.abc import Sequence

from nmt.corpus.options import PrepareOptions
from nmt.text.languages import Direction
from nmt.tokenizer import Tokenizer
from nmt.tokenizer.training import train_tokenizer, without_private_pieces

logger = logging.getLogger(__name__)

SIZES = {0: 8000, 200_000: 16_000, 2_000_000: 32_000}  # pieces, from so many training pairs on
TEMPERATURE = 2


def sampling_factors(sizes: Sequence[int]) -> list[float]:
    """How many times to use each text, so that its share is size^(1/T) (Arivazhagan et al. 2019)."""
    return [(max(sizes) / size) ** (1 - 1 / TEMPERATURE) for size in sizes]


def learn_tokenizer(
    request: PrepareOptions, samples: dict[Direction, list[list[str]]], train_pairs: int
) -> Tokenizer:
    """From a sample of the sources and the targets of each pair of languages."""
    pairs = sum(len(sources) for sources, _ in samples.values())
    logger.info("Learning a %s tokenizer from %s pairs.", request.tokenizer, f"{pairs:,}")
    if len(samples) == 1:
        ((sources, targets),) = samples.values()
        learned_from = sources, targets
    else:
        sources, targets = _merged(samples)
        learned_from = _sampled_up(samples), []
    size = request.vocab_size or max(size for least, size in SIZES.items() if train_pairs >= least)
    tokenizer = train_tokenizer(*learned_from, kind=request.tokenizer, vocab_size=size, joint=request.joint)
    return without_private_pieces(tokenizer, sources, targets)


def _sampled_up(samples: dict[Direction, list[list[str]]]) -> list[str]:
    texts: dict[str, list[str]] = defaultdict(list)
    for bitext, sides in samples.items():
        for language, lines in zip(bitext, sides, strict=True):
            texts[language] += lines
    factors = sampling_factors([sum(map(len, lines)) for lines in texts.values()])
    return [
        line for lines, factor in zip(texts.values(), factors, strict=True) for line in lines * round(factor)
    ]


def _merged(samples: dict[Direction, list[list[str]]]) -> tuple[list[str], list[str]]:
    """A sentence with all its translations counts as one pair, so that a name in it stays private."""
    groups: dict[str, list[str]] = {}
    for sources, targets in samples.values():
        for pair in zip(sources, targets, strict=True):
            group = groups.get(pair[0]) or groups.get(pair[1]) or []
            group += pair
            groups |= dict.fromkeys(pair, group)
    distinct = {id(group): group for group in groups.values()}.values()
    return [group[0] for group in distinct], [" ".join(group[1:]) for group in distinct]
