"""The papers' equations for one sentence, with loops and no batching, sharing no code with nmt.model."""

import math

import torch

from nmt.tokenizer import BOS, EOS


def cell(kind, weights, prefix, suffix, x, state):
    w_ih, w_hh, b_ih, b_hh = (
        weights[f"{prefix}.{n}{suffix}"] for n in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    )
    from_input, from_state = w_ih @ x + b_ih, w_hh @ state[0] + b_hh
    if kind == "lstm":
        i, f, g, o = (from_input + from_state).chunk(4)
        c = f.sigmoid() * state[1] + i.sigmoid() * g.tanh()
        return o.sigmoid() * c.tanh(), c
    (x_r, x_z, x_n), (h_r, h_z, h_n) = from_input.chunk(3), from_state.chunk(3)
    r, z = (x_r + h_r).sigmoid(), (x_z + h_z).sigmoid()
    return ((1 - z) * (x_n + r * h_n).tanh() + z * state[0],)


def projected(weights, name, x):
    return weights[f"{name}.weight"] @ x if f"{name}.weight" in weights else x


def normed(weights, name, x):
    if f"{name}.weight" not in weights:
        return x
    return (x - x.mean()) / (x.var(correction=0) + 1e-5).sqrt() * weights[f"{name}.weight"] + weights[
        f"{name}.bias"
    ]


def encode(config, weights, embedded):
    forward, backward = list(range(len(embedded))), list(reversed(range(len(embedded))))
    passes = {
        "bidirectional": [("_l0", forward), ("_l0_reverse", backward)],
        "forward": [("_l0", forward)],
        "reversed": [("_l0", backward)],
    }[config.encoder.direction]
    inputs, last_states = embedded, []
    for depth in range(config.encoder_layers):
        outputs, lasts = [[] for _ in inputs], []
        for suffix, order in passes:
            state = (torch.zeros(config.encoder_size, dtype=torch.float64),) * (
                2 if config.cell == "lstm" else 1
            )
            for j in order:
                state = cell(config.cell, weights, f"encoder.layers.{depth}", suffix, inputs[j], state)
                outputs[j].append(state[0])
            lasts.append(state)
        inputs = [torch.cat(parts) for parts in outputs]
        last_states.append(lasts)
    if config.encoder.add_embeddings:
        inputs = [
            h + projected(weights, "encoder.shortcut", x) for h, x in zip(inputs, embedded, strict=True)
        ]
    return [normed(weights, "encoder.norm", h) for h in inputs], last_states


def attend(config, weights, s, annotations, t):
    def matrix(name):
        return weights[f"decoder.attention.{name}.weight"]

    def score(j):
        h = annotations[j]
        match config.attention.score:
            case "dot":
                return float(s @ h)
            case "general":
                return float(s @ matrix("score.W") @ h)
            case "concat":
                joined = torch.cat([matrix("score.W"), matrix("score.U")], dim=1)
                return float(matrix("score.v")[0] @ (joined @ torch.cat([s, h])).tanh())
            case "aoa":
                views = [w @ s for w in matrix("score.W").chunk(config.attention.views)]
                m = torch.tensor([[h_i @ view for view in views] for h_i in annotations], dtype=torch.float64)
                return math.log(m.softmax(0)[j] @ m.softmax(1).mean(0))
            case "location":
                return float((matrix("score.W") @ s)[j]) if j < config.attention.location_slots else -math.inf
        raise NotImplementedError(f"the {config.attention.score} score has no transcription")

    size, window, reach = len(annotations), config.attention.window, config.attention.half_width
    if window not in ("global", "local_m", "local_p", "hard"):
        raise NotImplementedError(f"the {window} window has no transcription")
    inside = range(size)
    if window.startswith("local"):
        p = t
        if window == "local_p":
            p = size * float((matrix("window.v_p")[0] @ (matrix("window.W_p") @ s).tanh()).sigmoid())
        centre = min(math.floor(p), size - 1)
        inside = range(max(0, centre - reach), min(size, centre + reach + 1))
    total = sum(math.exp(score(j)) for j in inside)
    a = [math.exp(score(j)) / total if j in inside and total else 0.0 for j in range(size)]
    if window == "local_p":
        a = [a[j] * math.exp(-((j - p) ** 2) / (2 * (reach / 2) ** 2)) for j in range(size)]
    if window == "hard":
        a = [float(j == a.index(max(a))) for j in range(size)]
    return sum(a_j * h for a_j, h in zip(a, annotations, strict=True))


def recur(config, weights, x, states):
    updated = []
    for depth, state in enumerate(states):
        updated.append(cell(config.cell, weights, f"decoder.cells.{depth}", "", x, state))
        x = updated[-1][0]
    return updated


def bahdanau(config, weights, annotations, last_states, embedded):
    s_0 = (weights["decoder.W_s.weight"] @ last_states[-1][-1][0] + weights["decoder.W_s.bias"]).tanh()
    states = [(s, torch.zeros_like(s)) for s in s_0.chunk(config.layers)]
    c = torch.cat([direction[0] for direction in last_states[-1]])
    for t, y in enumerate(embedded):
        if config.attends:
            c = attend(config, weights, states[-1][0], annotations, t)
        states = recur(config, weights, torch.cat([y, c]), states)
        u_o, v_o, c_o = weights["decoder.deep_output.weight"].split(
            [config.hidden_size, len(y), len(c)], dim=1
        )
        out = u_o @ states[-1][0] + v_o @ y + c_o @ c + weights["decoder.deep_output.bias"]
        yield torch.stack([max(out[k], out[k + 1]) for k in range(0, len(out), 2)])


def luong(config, weights, annotations, last_states, embedded):
    matching = ([last_states[0]] * config.layers + last_states)[-config.layers :]
    states = [
        [
            projected(weights, f"decoder.bridges.{depth}", torch.cat(parts))
            for parts in zip(*directions, strict=True)
        ]
        for depth, directions in enumerate(matching)
    ]
    attentional = torch.zeros(config.hidden_size, dtype=torch.float64)
    for t, y in enumerate(embedded):
        states = recur(config, weights, torch.cat([y, attentional]) if config.feeds_input else y, states)
        attentional = s = states[-1][0]
        if config.attends:
            c = attend(config, weights, s, annotations, t)
            attentional = (weights["decoder.W_c.weight"] @ torch.cat([c, s])).tanh()
        yield attentional


def log_probs(network, source, target):
    """log p of every piece at every step, [len(target) + 1, V]."""
    config, weights = network.config, network.state_dict()
    scale = config.embedding_scale
    annotations, last_states = encode(
        config, weights, [weights["source_embedding.weight"][x] * scale for x in source]
    )
    embedded = [weights["target_embedding.weight"][y] * scale for y in [BOS, *target, EOS][:-1]]
    decoder = bahdanau if config.decoder == "bahdanau" else luong
    rows = []
    for out in decoder(config, weights, annotations, last_states, embedded):
        out = normed(weights, "output.norm", projected(weights, "output.projection", out))
        rows.append((weights["output.weight"] @ out + weights["output.bias"]).log_softmax(0))
    return torch.stack(rows)
