"""`nmt prepare` from end to end: read, clean, split, learn the tokenizer, encode."""

import logging
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from nmt.batching import usable_cores
from nmt.corpus import prepared
from nmt.corpus.bitexts import Bitext, find_supplies
from nmt.corpus.cleaning import DROP_REASONS, Ledger, Outcome, sentence_key
from nmt.corpus.layout import SPLITS, Layout
from nmt.corpus.monolingual import find_mono, held_out_keys, write_mono
from nmt.corpus.options import PrepareOptions
from nmt.corpus.summary import describe_ids, warn_of_surprises
from nmt.corpus.vocabulary import learn_tokenizer
from nmt.errors import NmtError, as_flag
from nmt.files import stored_kind
from nmt.files.archives import InputFile
from nmt.files.atomic import atomic_folder
from nmt.store import load_model
from nmt.text import normalize
from nmt.text.languages import Direction
from nmt.tokenizer import Tokenizer
from nmt.tokenizer.sequences import Sequences, encode_file, write_sequences
from nmt.tokenizer.training import check_tokenizer_settings, sample_lines

logger = logging.getLogger(__name__)

_FEW_PAIRS = 1000


def prepare_corpus(request: PrepareOptions) -> prepared.PreparedCorpus:
    borrowed = None
    learned_on: list[Direction] = []
    if request.tokenizer_from:
        borrowed, learned_on = _borrow_tokenizer(request.tokenizer_from)
    else:
        check_tokenizer_settings(request.tokenizer, request.vocab_size)
    directions = request.directions(learned_on)
    if learned_on and not {each.label for each in learned_on} & {each.label for each in directions}:
        message = "The tokenizer was learned on %s to %s, and this corpus is %s to %s."
        logger.warning(message, *learned_on[0], *directions[0])
    if len(directions) > 1 or request.mono:
        _check_shared_vocabulary(borrowed or request)
    request.check_out()
    supplies = find_supplies(request, directions)
    directions = [each for each in directions if each in supplies or each.opposite in supplies]
    mono_files = find_mono(request.mono, directions)
    layout = Layout(directions, list(mono_files))

    with atomic_folder(request.out, prepared.MANIFEST, prepared.made_files) as folder:
        with ExitStack() as spools:
            bitexts = []
            for languages, supply in supplies.items():
                spool = spools.enter_context(TemporaryFile(dir=folder))
                ledger = Ledger(spool, request.limits, both_sides=len(directions) > 1)
                bitexts.append(Bitext(languages, supply, request, ledger))
            _read(bitexts, sides=2 if len(directions) > 1 else 1)
            if not request.keep_noise:
                for bitext in bitexts:
                    bitext.drop_noise()
            _split(bitexts)
            for bitext in bitexts:
                bitext.write(folder, layout)
            mono = {
                language: _write_mono(files, language, bitexts, request, folder / layout.mono_text(language))
                for language, files in mono_files.items()
            }
        facts = _facts(bitexts, request)
        if request.tokenizer_from and not _is_prepared(request.tokenizer_from):
            _check_enough_to_fine_tune(facts["pairs"], request)
        facts["directions"] = _direction_facts(bitexts, directions)
        facts["mono"] = mono
        tokenizer = borrowed or _learn_tokenizer(request, folder, layout, bitexts)
        tokenizer.save(folder / prepared.TOKENIZER, directions[0])
        _write_ids(folder, layout, tokenizer, bitexts, request.threads or usable_cores())
        facts |= describe_ids(folder, tokenizer, layout)
        prepared.write_manifest(folder, tokenizer, layout, facts)
        request.check_out()  # again, since minutes may have passed
    warn_of_surprises(facts, request)
    return prepared.PreparedCorpus.open(request.out)


def _check_enough_to_fine_tune(pairs: Mapping[str, int], request: PrepareOptions) -> None:
    """A few pairs are most likely corrections, which a memory serves better."""
    cause = "Fine-tuning on so few pairs also changes translations that were right."
    fix = "If they are corrections, give them to translate as a `memory`."
    if not pairs["valid"] and request.valid_size is None:
        raise NmtError(f"{cause} None is left to validate on.", f"{fix} To go on, add `valid_size=0`.")
    if pairs["train"] < _FEW_PAIRS:
        logger.warning("%s", NmtError(cause, fix).worded(as_flag))


def _is_prepared(folder: Path) -> bool:
    return stored_kind(folder / prepared.MANIFEST) == prepared.FORMAT


def _borrow_tokenizer(source: Path) -> tuple[Tokenizer, list[Direction]]:
    if _is_prepared(source):
        corpus = prepared.PreparedCorpus.open(source)
        return corpus.tokenizer, corpus.layout.directions
    model = load_model(source)
    return model.tokenizer, model.language_pairs


def _check_shared_vocabulary(chosen: Tokenizer | PrepareOptions) -> None:
    kind = chosen.kind if isinstance(chosen, Tokenizer) else chosen.tokenizer
    if kind == "word" or not chosen.joint:
        raise NmtError(
            "A model of several directions, or one that back-translates, needs one subword vocabulary.",
            "Use the default tokenizer, without `separate_vocab`.",
        )


def _read(bitexts: list[Bitext], sides: int) -> None:
    for bitext in bitexts:
        bitext.read_given()
    given = [pair for bitext in bitexts for pairs in bitext.held_out.values() for pair in pairs]
    given_keys = {sentence_key(normalize(text)) for pair in given for text in pair[:sides]}
    for bitext in bitexts:
        bitext.read_corpora()
        bitext.ledger.drop_overlap(given_keys)


def _split(bitexts: list[Bitext]) -> None:
    """What is held out in one pair of languages is trained on in none."""
    for place, bitext in enumerate(bitexts):
        bitext.hold_out(earlier=bitexts[:place])
    chosen_keys = {key for bitext in bitexts for key in bitext.ledger.keys_of(Outcome.VALID, Outcome.TEST)}
    for bitext in bitexts:
        bitext.ledger.drop_overlap(chosen_keys)


def _write_mono(
    files: list[InputFile], language: str, bitexts: list[Bitext], request: PrepareOptions, path: Path
) -> dict[str, Any]:
    held_out: list[str] = []
    known: tuple[list[str], list[str]] = [], []  # sentences in this language, and their translations
    for bitext in bitexts:
        if language in bitext.languages:
            side = bitext.languages.index(language)
            held_out += [pair[side] for pairs in bitext.held_out.values() for pair in pairs]
            sample = bitext.ledger.sample()
            known[0].extend(sample[side])
            known[1].extend(sample[1 - side])
    counts = write_mono(files, language, held_out_keys(held_out, language), known, request, path)
    return {"sentences": counts[Outcome.TRAIN], "dropped": _dropped(counts)}


def _dropped(counts: Mapping[Outcome, int]) -> dict[str, int]:
    return {reason.label: counts[reason] for reason in DROP_REASONS if counts[reason]}


def _facts(bitexts: list[Bitext], request: PrepareOptions) -> dict[str, Any]:
    counts = sum((Counter(bitext.ledger.counts()) for bitext in bitexts), Counter())
    pairs = {split: sum(bitext.sizes[split] for bitext in bitexts) for split in SPLITS}
    return {
        "read": counts.total(),
        "dropped": _dropped(counts),
        "repeated": pairs["train"] - counts[Outcome.TRAIN],
        "pairs": pairs,
        "health": [found.as_json() for bitext in bitexts for found in bitext.health if found.is_reported],
        "corpora": [corpus for bitext in bitexts for corpus in bitext.corpora],
        "settings": {
            **asdict(request.limits),
            "keep_duplicates": request.keep_duplicates,
            "keep_noise": request.keep_noise,
            "seed": request.seed,
            "sentencepiece": version("sentencepiece"),  # another may learn other pieces
        },
    }


def _direction_facts(bitexts: list[Bitext], directions: list[Direction]) -> list[dict[str, Any]]:
    sizes = {frozenset(bitext.languages): bitext.sizes for bitext in bitexts}
    return [{"src": each.source, "tgt": each.target, "pairs": sizes[frozenset(each)]} for each in directions]


def _learn_tokenizer(
    request: PrepareOptions, folder: Path, layout: Layout, bitexts: list[Bitext]
) -> Tokenizer:
    samples = {}
    for bitext in bitexts:
        paths = [folder / name for name in layout.texts("train", bitext.languages)]
        samples[bitext.languages] = sample_lines(paths, bitext.train_size, request.seed, len(bitexts))
    return learn_tokenizer(request, samples, sum(bitext.train_size for bitext in bitexts))


def _write_ids(
    folder: Path, layout: Layout, tokenizer: Tokenizer, bitexts: list[Bitext], threads: int
) -> None:
    for bitext in bitexts:
        for side, vocabulary in enumerate((tokenizer.source, tokenizer.target)):
            text = folder / layout.texts("train", bitext.languages)[side]
            train_blocks = encode_file(text, vocabulary, tokenizer.kind, threads)
            write_sequences(folder / layout.ids("train", bitext.languages)[side], train_blocks)
            valid_ids = vocabulary.encode_batch([normalize(pair[side]) for pair in bitext.held_out["valid"]])
            write_sequences(
                folder / layout.ids("valid", bitext.languages)[side], [Sequences.from_lists(valid_ids)]
            )
    for language in layout.mono:
        blocks = encode_file(folder / layout.mono_text(language), tokenizer.target, tokenizer.kind, threads)
        write_sequences(folder / layout.mono_ids(language), blocks)
