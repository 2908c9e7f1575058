"""Every config key, with its type, limits and default. docs/config.md explains each."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

DEFAULT_BATCH_TOKENS = 1024


def _not_a_truth_value(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("a number is needed")
    return value


_Number = BeforeValidator(_not_a_truth_value)
Count = Annotated[int, Field(ge=1, le=10**12), _Number]
Natural = Annotated[int, Field(ge=0, le=10**12), _Number]
Size = Annotated[int, Field(ge=1, le=16384), _Number]
Depth = Annotated[int, Field(ge=1, le=32), _Number]
Positive = Annotated[float, Field(gt=0), _Number]
NonNegative = Annotated[float, Field(ge=0), _Number]
Share = Annotated[float, Field(ge=0, le=1), _Number]
Rate = Annotated[float, Field(ge=0, lt=1), _Number]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class EncoderConfig(Section):
    direction: Literal["bidirectional", "forward", "reversed"] = "bidirectional"
    hidden_size: Size | None = None
    layers: Depth | None = None
    add_embeddings: bool = False
    self_attention_layers: Annotated[int, Field(ge=0, le=32), _Number] = 0
    self_attention_heads: Size = 4


# nmt.register adds to these. A stored model may have any name, since an ONNX export runs without the class.
ATTENTION_NAMES = {
    "score": ["none", "dot", "general", "concat", "additive", "location", "aoa"],
    "window": ["global", "local_m", "local_p", "hard"],
}


class AttentionConfig(Section):
    score: str = "general"
    window: str = "global"
    half_width: Size = 10
    size: Size | None = None
    location_slots: Size = 100
    views: Depth = 4


class ModelConfig(Section):
    decoder: Literal["luong", "bahdanau", "transformer"] = "luong"
    cell: Literal["lstm", "gru"] = "lstm"
    embedding_size: Size = 256
    hidden_size: Size = 256
    layers: Depth = 1
    input_feeding: bool | None = None
    maxout_size: Size | None = None
    feed_forward_size: Size | None = None
    encoder: EncoderConfig = EncoderConfig()
    attention: AttentionConfig = AttentionConfig()
    tie_embeddings: Literal["auto", "all", "target", "none"] = "auto"
    embedding_scale: Positive = 1.0
    output_vocabulary: Literal["seen", "all"] = "seen"
    layer_norm: bool = False
    dropout: Rate = 0.2
    word_dropout: Rate = 0.0
    drop_embeddings_by: Literal["token", "piece"] = "token"
    init: Literal["modern", "bahdanau", "luong"] = "modern"

    @property
    def attends(self) -> bool:
        return self.attention.score != "none"

    @property
    def feeds_input(self) -> bool:
        return self.decoder == "luong" and self.attends and self.input_feeding is not False

    @property
    def directions(self) -> int:
        return 2 if self.encoder.direction == "bidirectional" else 1

    @property
    def encoder_size(self) -> int:
        """Of one direction. By default the annotations are as wide as the decoder."""
        return self.encoder.hidden_size or math.ceil(self.hidden_size / self.directions)

    @property
    def encoder_layers(self) -> int:
        return self.encoder.layers or self.layers

    @property
    def annotation_size(self) -> int:
        return self.directions * self.encoder_size

    @property
    def attention_size(self) -> int:
        return self.attention.size or self.hidden_size

    @property
    def reach(self) -> int | None:
        """How many source positions attention can score, if there is a limit."""
        return self.attention.location_slots if self.attention.score == "location" else None

    @property
    def description(self) -> str:
        if self.decoder == "transformer":
            return f"Transformer · {self.encoder_layers} + {self.layers} layers of {self.hidden_size}"
        attention, window = "no attention", self.attention.window
        if self.attends:
            reach = f" (D = {self.attention.half_width})" if window.startswith("local") else ""
            attention = f"{self.attention.score}, {window.replace('_', '-')}{reach}"
        return f"{self.decoder.title()} · {attention} · {self.cell.upper()} {self.layers}×{self.hidden_size}"

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.decoder == "transformer":
            heads = self.encoder.self_attention_heads
            if self.hidden_size != self.embedding_size or self.hidden_size % (2 * heads):
                raise ValueError(
                    "model.hidden_size: a transformer's must equal model.embedding_size, and be a multiple of "
                    "twice model.encoder.self_attention_heads"
                )
            if (self.attention.score, self.attention.window) != ("general", "global"):
                raise ValueError(
                    "model.attention: a transformer has its own. Remove the score and the window"
                )
        if self.attention.score == "dot" and self.annotation_size != self.hidden_size:
            raise ValueError(
                f"model.attention.score: 'dot' needs annotations as wide as the decoder, but they are "
                f"{self.annotation_size} and model.hidden_size is {self.hidden_size}. Use 'general'"
            )
        if not self.attends and self.attention.window != "global":
            raise ValueError(
                f"model.attention.window: '{self.attention.window}' needs a score, but "
                "model.attention.score is 'none'. Choose a score, or the window 'global'"
            )
        if self.input_feeding and not self.feeds_input:
            raise ValueError("model.input_feeding: only the 'luong' decoder with attention has it. Remove it")
        if self.maxout_size and self.decoder != "bahdanau":
            raise ValueError("model.maxout_size: only the 'bahdanau' decoder has a maxout layer. Remove it")
        if self.encoder.self_attention_layers and self.annotation_size % self.encoder.self_attention_heads:
            raise ValueError(
                f"model.encoder.self_attention_heads: must divide the annotation size, {self.annotation_size}"
            )
        return self


class TrainingConfig(Section):
    epochs: Count | None = None
    max_steps: Count | None = None
    max_minutes: Positive | None = None
    seed: Natural = 1
    engine: Literal["auto", "fast", "reference"] = "auto"
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    batch_tokens: Count | None = None
    batch_sentences: Count | None = None
    accumulate: Annotated[int, Field(ge=1, le=4096), _Number] = 1
    max_length: Count = 250
    teacher_forcing: Share = 1.0
    teacher_forcing_final: Share | None = None
    label_smoothing: Rate = 0.0
    loss_per: Literal["token", "sentence", "batch"] = "token"
    sampled_softmax: Natural = 0
    subword_sampling: Rate = 0.0
    subword_sampling_side: Literal["both", "source"] = "both"
    made_pairs: Share = 0.0
    term_hints: bool = False
    match_hints: bool = False
    back_translation_rounds: Annotated[int, Field(ge=0, le=100), _Number] = 4
    ema_decay: Rate = 0.0
    checkpoint_every: Count = 1000
    keep_best: Count = 3
    log_every: Annotated[int, Field(ge=1, le=100), _Number] = 50
    tensorboard: bool = False

    @property
    def samples_targets(self) -> bool:
        return self.subword_sampling > 0 and self.subword_sampling_side == "both"

    @property
    def schedules_sampling(self) -> bool:
        """Whether the decoder is ever fed its own guess."""
        return self.teacher_forcing < 1 or self.teacher_forcing_final not in (None, 1)

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.batch_tokens and self.batch_sentences:
            raise ValueError("training.batch_sentences: give this or training.batch_tokens, not both")
        return self


class OptimizerConfig(Section):
    name: Literal["adamw", "adam", "sgd", "adadelta"] = "adamw"
    learning_rate: Positive | None = None
    embedding_rate_factor: Positive = 1.0
    attention_rate_factor: Positive = 1.0
    beta1: Rate = 0.9
    beta2: Rate = 0.98
    rho: Rate = 0.95
    momentum: Rate = 0.0
    epsilon: Positive | None = None
    weight_decay: NonNegative = 0.0
    clip_norm: Positive | None = 1.0


class ScheduleConfig(Section):
    warmup_steps: Natural = 0
    decay: Literal["none", "linear", "cosine", "inverse_sqrt", "halving"] = "none"
    decay_start: Rate = 0.0
    halvings: Count = 4


class ValidationConfig(Section):
    enabled: bool = True
    every: Count | None = None
    metric: Literal["bleu", "bleu_or_chrf", "perplexity"] = "bleu"
    patience: Count | None = None
    beam: Annotated[int, Field(ge=1, le=100), _Number] = 1
    max_sentences: Count = 2000
    samples: Natural = 3
    tokenize: Literal["13a", "intl", "zh", "char", "none", "ja-mecab", "ko-mecab"] | None = None


class Config(Section):
    model: ModelConfig = ModelConfig()
    training: TrainingConfig = TrainingConfig()
    optimizer: OptimizerConfig = OptimizerConfig()
    schedule: ScheduleConfig = ScheduleConfig()
    validation: ValidationConfig = ValidationConfig()
