import json

import numpy as np
import pytest
import torch
from commands import nmt
from networks import random_batch, random_ids, tiny_network
from runs import STORED, metrics, train_small
from torch import nn

from nmt.backends.weights import network_of
from nmt.model.seq2seq import Batch
from nmt.store import load_model
from nmt.translation.translator import Translator


def transformer():
    return tiny_network(
        "transformer", embedding_size=8, hidden_size=8, layers=2, encoder={"self_attention_heads": 2}
    )


def torch_layer(kind, attentions, norms, feed_forward):
    """torch's own layer, with our weights."""
    layer = kind(8, 2, 16, dropout=0, norm_first=True, dtype=torch.float64)
    for name, (weight, bias, merge) in attentions.items():
        module = getattr(layer, name)
        module.in_proj_weight.data, module.in_proj_bias.data, module.out_proj = weight, bias, merge
    for number, norm in enumerate([*norms, feed_forward[0]], 1):
        setattr(layer, f"norm{number}", norm)
    layer.linear1, layer.linear2 = feed_forward[1], feed_forward[3]
    return layer


@torch.no_grad()
def test_it_is_torchs_pre_norm_transformer():
    network, batch = transformer(), Batch.of(random_ids([5]), random_ids([4]))

    def embedded(ids):
        angles = np.arange(len(ids))[:, None, None] / 10000 ** (np.arange(4) / 4)
        return network.target_embedding(ids) + torch.from_numpy(
            np.concatenate([np.sin(angles), np.cos(angles)], 2)
        )

    source, target = embedded(batch.source), embedded(batch.previous)
    for ours in network.encoder.layers:
        attentions = {"self_attn": (*ours.query_key_value.parameters(), ours.merge)}
        source = torch_layer(
            nn.TransformerEncoderLayer, attentions, [ours.attention_norm], ours.feed_forward
        )(source)
    source, mask = (
        network.encoder.norm(source),
        nn.Transformer.generate_square_subsequent_mask(5, dtype=torch.float64),
    )
    for depth, ours in enumerate(network.decoder.layers):
        pairs = zip(
            ours.source_query[1].parameters(), network.decoder.source_key_value.parameters(), strict=True
        )
        attentions = {
            "self_attn": (*ours.query_key_value[1].parameters(), ours.merge),
            "multihead_attn": (
                *(torch.cat([query, both.chunk(2)[depth]]) for query, both in pairs),
                ours.source_merge,
            ),
        }
        norms = [ours.query_key_value[0], ours.source_query[0]]
        target = torch_layer(nn.TransformerDecoderLayer, attentions, norms, ours.feed_forward)(
            target, source, mask
        )
    torch.testing.assert_close(network.features(batch), target, atol=1e-4, rtol=0)


@torch.no_grad()
def test_cached_steps_equal_the_parallel_pass_and_ignore_padding():
    network, batch = transformer(), random_batch()
    steps = network.force(batch)
    torch.testing.assert_close(torch.stack([step.features for step in steps]), network.features(batch))
    assert not steps[0].attended.weights[0, 4:].any()
    alone = Batch.of([batch.source[:4, 0].tolist()], [batch.target[:5, 0].tolist()])
    torch.testing.assert_close(network.log_probs(alone)[:, 0], network.log_probs(batch)[:6, 0])


def test_every_command_works_with_it_and_it_joins_an_rnn(tmp_path):
    run = tmp_path / "run"
    train_small(
        run, {"training.max_steps": 16, "optimizer.learning_rate": 0.02, "model.layers": 2}, "transformer"
    )
    assert metrics(run)[-1]["loss"] < metrics(run)[0]["loss"]
    flags = ["--ensemble", STORED / "run", "--shortlist", "--verbatim", "--format", "jsonl", "--links"]
    nmt("export", run, "-o", tmp_path / "export")
    [best] = json.loads(nmt("translate", tmp_path / "export", *flags, stdin="The dog sleeps.").stdout)[
        "hypotheses"
    ]
    assert len(best["links"]) == len(best["text"].split())
    [best] = (
        Translator.load(run)
        .translate(["The dog sleeps."], verbatim=True, max_length=4, attention=True)[0]
        .hypotheses
    )
    pieces = [piece.replace(" ", "▁") for piece in best.attention.target_pieces]
    model = load_model(run)
    ids = {model.tokenizer.target.piece(piece): piece for piece in range(len(model.tokenizer.target))}
    forced = network_of(model).log_probs(
        Batch.of([model.tokenizer.source.encode("The dog sleeps.")], [[ids[piece] for piece in pieces]])
    )
    assert best.score == pytest.approx(forced.mean().item(), abs=1e-4)
    (tmp_path / "c.tsv").write_text("The dog sleeps.\tDer Hund schläft.\n", "utf-8")
    assert len(nmt("align", run, tmp_path / "c.tsv").stdout.split()) == 3
    nmt("plot", run, "The dog sleeps.", "-o", tmp_path / "a.png")
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
