import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from runs import curriculum_of, small_corpus

from nmt.backends.weights import build_network
from nmt.config import load_config
from nmt.config.schema import TrainingConfig
from nmt.training import optimizer as schedule
from nmt.training.data.batches import SOURCE_ALLOWANCE, plan_epoch
from nmt.training.data.packing import Packer
from nmt.training.data.softmax import SoftmaxSampler
from nmt.training.origin import Origin, first_model
from nmt.training.progress import Place

LENGTHS = st.lists(st.tuples(st.integers(1, 60), st.integers(0, 60)), min_size=1, max_size=80)


@given(LENGTHS, st.integers(1, 300), st.booleans())
def test_an_epoch_holds_each_pair_once_within_the_budget(lengths, budget, by_sentences):
    source, target = np.array(lengths).T
    config = TrainingConfig(**{"batch_sentences" if by_sentences else "batch_tokens": budget})
    plan = plan_epoch(source, target, np.arange(len(source)), config, epoch=3)
    batches = [plan[number] for number in range(len(plan))]
    assert sorted(np.concatenate(batches)) == list(range(len(source)))
    for batch in batches:
        width = 1 if by_sentences else max(target[batch].max() + 1, source[batch].max() / SOURCE_ALLOWANCE)
        assert len(batch) == 1 or len(batch) * width <= budget


def data_and_packer(*settings):
    config = load_config(
        "luong_general",
        ["model.hidden_size=4", "training.made_pairs=0", "training.batch_tokens=100", *settings],
    )
    curriculum, data = curriculum_of(small_corpus(), config.training)
    sampler = SoftmaxSampler(
        build_network(config, curriculum.corpus.tokenizer).output, curriculum.target_counts, 0
    )
    return data, Packer(config.training, sampler)


def first_sources(place=None, *settings):
    data, packer = data_and_packer(*settings)
    steps = data.steps(place or Place(), packer, 0, 1)
    return [next(steps).micro_batches[0].batch.source.tolist() for _ in range(8)]


def test_order_depends_on_the_seed_and_the_epoch_alone():
    assert first_sources() == first_sources()
    assert first_sources() != first_sources(Place(epoch=1))
    assert first_sources() != first_sources(None, "training.seed=2")


def test_subwords_are_drawn_afresh_each_epoch():
    data, _ = data_and_packer("training.subword_sampling=0.1")
    first, second, again = (data.epoch(epoch).target.sets[0].ids.tolist() for epoch in (0, 1, 0))
    assert first == again and first != second and len(first) > len(next(iter(data.sources)).pairs.target.ids)


def test_sampling_the_source_alone_leaves_the_targets_and_the_output_vocabulary():
    settings = ["training.subword_sampling=0.1", "training.subword_sampling_side=source"]
    data, _ = data_and_packer(*settings)
    first, second = (data.epoch(epoch) for epoch in (0, 1))
    assert first.source.sets[0].ids.tolist() != second.source.sets[0].ids.tolist()
    assert (
        first.target.sets[0].ids.tolist()
        == second.target.sets[0].ids.tolist()
        == next(iter(data.sources)).pairs.target.ids.tolist()
    )
    curriculum, _ = curriculum_of(small_corpus(), data.config)
    plain, source, both = (
        first_model(Origin(load_config("luong_general", sets)), curriculum).first.predictable
        for sets in ([], settings, settings[:1])
    )
    assert (source == plain).all() and both.all() and not plain.all()


def test_the_dry_run_takes_the_largest_batch():
    data, packer = data_and_packer("training.batch_tokens=60")
    batches = [packer.pack(data.epoch(0), number).batch for number in range(len(data.epoch(0).plan))]
    sizes = [batch.source.numel() + batch.target.numel() for batch in batches]
    assert max(sizes) in [
        each.batch.source.numel() + each.batch.target.numel() for each in packer.largest(data.epoch(0))
    ]


def test_luongs_rate_halves_each_epoch_after_the_eighth():
    config = load_config("luong_paper")
    rates = [
        schedule.learning_rate(config, 9, (epoch + part) / 12) for epoch in range(12) for part in (0, 0.99)
    ]
    assert rates[::2] == rates[1::2] == [1] * 8 + [0.5, 0.25, 0.125, 0.0625]


@pytest.mark.parametrize(
    ("decay", "expected"),
    [
        ("linear", [0.1, 1, 1, 0.75]),
        ("cosine", [0.1, 1, 1, (1 + 0.5**0.5) / 2]),
        ("none", [0.1, 1, 1, 1]),
        ("inverse_sqrt", [0.1, 1, 0.5, (10 / 62) ** 0.5]),
    ],
)
def test_warm_up_and_decay(decay, expected):
    settings = ["optimizer.learning_rate=1", "schedule.warmup_steps=10", "schedule.decay_start=0.48"]
    config = load_config("luong_general", [*settings, f"schedule.decay={decay}"])
    assert [schedule.learning_rate(config, step, step / 100) for step in (0, 9, 39, 61)] == pytest.approx(
        expected
    )


def test_the_nearest_budget_counts_and_teacher_forcing_follows_it():
    config = TrainingConfig(
        epochs=4, max_steps=100, max_minutes=1, teacher_forcing=0.9, teacher_forcing_final=0.5
    )
    assert [schedule.budget_spent(config, *used) for used in ((50, 1, 6), (5, 3, 6), (5, 1, 60))] == [
        0.5,
        0.75,
        1,
    ]
    assert schedule.teacher_forcing(config, 0.25) == pytest.approx(0.8)
