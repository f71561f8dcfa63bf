"""The parts and sizes of a network, and how it is searched. Imports no torch."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from signtext.core.features import Joints
from signtext.models.encoders import ENCODERS, Setting, own_settings

if TYPE_CHECKING:
    from signtext.text.subwords import PretrainedSubwords

SHARPNESS = 16.0
"""A gloss's logit is its cosine times this."""


@dataclass(frozen=True, slots=True)
class _Heads:
    """What a value of `network.gloss_head` puts on top of the encoder."""

    recognises: bool
    """Whether there is a gloss head."""
    familiar_states: Callable[[int], int]
    """How many states of its training inputs the network remembers, given its number of glosses."""


_HEADS = {
    "none": _Heads(False, lambda glosses: 256),
    "ctc": _Heads(True, lambda glosses: 0),
    "spans": _Heads(True, lambda glosses: glosses),
}


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class NetworkSettings(Settings):
    width: PositiveInt = 256
    heads: PositiveInt = 4
    feed_forward: PositiveInt = 1024
    dropout: float = Field(default=0.1, ge=0, le=0.9)
    inner_dropout: float = Field(default=0.0, ge=0, le=0.9)
    """On a Transformer's attention weights and inside its feed-forward layers."""
    token_dropout: float = Field(default=0.0, ge=0, le=0.9)
    """The share of whole input steps and earlier words that training hides."""
    rows_per_step: PositiveInt = 1
    """Feature rows stacked into one encoder step, which shortens time."""
    row_embedding: Literal["parts", "linear", "scaled", "standardised"] = "parts"
    """A small network for each part of a row, or one projection: plain, times the root of the
    width, or of standardised rows."""
    part_width: NonNegativeInt = 0
    """If set, that small network is one layer of this width, in place of two narrower ones."""
    convolutions: NonNegativeInt = 0
    """Temporal convolution blocks before the encoder."""
    members: PositiveInt = 1
    """An ensemble: so many row embeddings and stacks of convolutions share the width and
    `feed_forward`, side by side. A spans head teaches each by itself, and averages them."""
    encoder: str = "transformer"
    encoder_settings: dict[str, Setting] = Field(default_factory=dict)
    """For a user's encoder that declares settings of its own."""
    encoder_layers: NonNegativeInt = 2
    direction: Literal["reversed", "both"] = "reversed"
    """In which a recurrent encoder reads its source."""
    decoder: Literal["transformer", "gru", "lstm", "pretrained"] = "transformer"
    decoder_layers: NonNegativeInt = 2
    """With none, the network only recognises glosses."""
    normalise_words: bool = False
    """Whether a Transformer decoder normalises its embeddings."""
    attention: Literal["none", "bahdanau", "luong"] = "luong"
    """A recurrent decoder's."""
    attention_tanh: bool = True
    """Whether its attention vector passes through tanh."""
    scale_embeddings: bool = True
    """Whether a recurrent decoder multiplies its embeddings by the root of the width."""
    output_dropout: bool = True
    """Whether a recurrent decoder has dropout before its output layer."""
    position_dropout: bool = False
    """Whether a Transformer encoder's input dropout comes after the positions are added."""
    pretrained: str = ""
    """For that decoder: a Hugging Face model's name or folder. Only training reads it."""
    lora_rank: NonNegativeInt = 0
    """If set, that model is frozen, and only a LoRA adapter of this rank is trained and stored."""
    lora_alpha: PositiveFloat = 16.0
    """The adapter's output is multiplied by this over its rank."""
    prefix_stride: PositiveInt = 1
    """Encoder steps stacked into one position of that model, whose cost follows their number."""
    language_code: str = ""
    """What mBART's text begins with: a code such as de_DE, "auto" for the corpus's, or nothing."""
    gloss_head: Literal["none", "ctc", "spans"] = "none"
    """A CTC head, taught by gloss order alone or by each gloss's time span."""

    @property
    def recognises(self) -> bool:
        """Whether it has a gloss head."""
        return _HEADS[self.gloss_head].recognises

    @property
    def member(self) -> "NetworkSettings":
        """The sizes of one member of the ensemble."""
        narrow = {name: getattr(self, name) // self.members for name in ("width", "feed_forward")}
        return self.model_copy(update=narrow | {"members": 1})

    def familiar_states(self, glosses: int) -> int:
        return _HEADS[self.gloss_head].familiar_states(glosses)

    @property
    def hands_over_state(self) -> bool:
        """Whether the encoder's final state starts the decoder."""
        return self.decoder in ("gru", "lstm") and self.decoder_layers > 0

    @property
    def drops_positions(self) -> bool:
        return self.position_dropout and self.encoder == "transformer"

    @property
    def exportable(self) -> bool:
        """Whether it can run as ONNX graphs. Pretrained decoders and users' encoders need torch."""
        return not self.pretrained and self.encoder in ENCODERS.own

    def completed(self) -> Self:
        """With every setting of the encoder's own, so that a model outlives their defaults."""
        own = own_settings(self.encoder, self.encoder_settings)
        return self.model_copy(update={"encoder_settings": asdict(own)}) if own else self

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.encoder not in ENCODERS:
            how = "or call signtext.register_encoder"
            raise ValueError(f"{ENCODERS.unknown(self.encoder)}, {how}")
        attends = "transformer" in (self.encoder, self.decoder_layers and self.decoder)
        if self.width % (2 * self.heads if attends else 2):
            raise ValueError(
                "width must be " + ("a multiple of twice the heads" if attends else "even")
            )
        if self.width % self.members or self.feed_forward % self.members:
            raise ValueError("width and feed_forward must be multiples of the members")
        if self.members > 1 and self.row_embedding != "parts":
            raise ValueError('members need row_embedding = "parts"')
        if not (self.decoder_layers or self.recognises):
            raise ValueError("with no decoder_layers and no gloss_head there is nothing to output")
        alike = (self.encoder, self.encoder_layers) == (self.decoder, self.decoder_layers)
        if self.hands_over_state and not alike:
            raise ValueError(
                "a recurrent decoder needs an encoder of the same cell and layers: set encoder and "
                "decoder alike, and encoder_layers and decoder_layers"
            )
        if (self.decoder == "pretrained") != bool(self.pretrained):
            raise ValueError('decoder = "pretrained" and pretrained = "NAME" go together')
        if self.pretrained and not self.decoder_layers:
            raise ValueError("with no decoder_layers, nothing would use the pretrained decoder")
        if not self.pretrained and (self.lora_rank or self.prefix_stride > 1):
            raise ValueError('lora_rank and prefix_stride are for decoder = "pretrained"')
        return self


@dataclass(frozen=True, slots=True)
class Sizes:
    """The sizes of a network that its data decides."""

    row_width: int = 0
    """0 where the source is tokens."""
    row_parts: int = 1
    tokens: int = 0
    glosses: int = 0
    pretrained: "PretrainedSubwords | None" = None
    """A pretrained decoder's vocabulary, which holds its configuration."""
    joints: Joints | None = None
    """Where a row has its joints, if it has any."""


class SearchSettings(Settings):
    beam: int = Field(default=5, ge=1, le=100)
    length_penalty: NonNegativeFloat = 1.0
    """A hypothesis scores its log-probability over its length to this power."""
    back_weight: NonNegativeFloat = 0.0
    """If set, the beam is ranked again, adding the glosses' log-probability given each text."""
    token_reward: NonNegativeFloat = 0.0
    """Added for each token in that ranking, in place of the length penalty."""
    prior_weight: NonNegativeFloat = 0.0
    """How far the training glosses' bigram statistics help to choose among like signs."""
    unrelated_share: float = Field(default=0.0, ge=0, lt=1)
    """For a spans head, the share of sentences that are expected to follow no such statistics.
    The less a sentence fits them, the less they then count."""
    merge_repeats: bool = False
    """Whether a spans head reads a sign that is made several times in a row as one."""
    temperature: PositiveFloat = 1.0
    """Divides the gloss logits."""
