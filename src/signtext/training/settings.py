"""A recipe: every choice that training makes, typed and strict."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    PrivateAttr,
    ValidationError,
    field_validator,
    model_validator,
)

from signtext.bundle.description import TruecaserName
from signtext.models.backbones.settings import DEFAULT_BACKBONES, BackboneSettings
from signtext.models.settings import NetworkSettings, SearchSettings, Settings
from signtext.text.subwords import SubwordKind


class TrainingSettings(Settings):
    steps: PositiveInt = 4000
    batch: PositiveInt = 2048
    """Padded encoder steps in a batch."""
    sentences: NonNegativeInt = 0
    """If set, a batch is this many sentences instead, as the papers count it."""
    batch_limit: PositiveInt | None = None
    """A batch of `sentences` ends early where padding it would take more encoder steps."""
    optimizer: Literal["adamw", "muon"] = "adamw"
    """Muon moves the hidden matrices that start untrained, and AdamW the rest."""
    xavier: bool = False
    """Start linear layers and embeddings from Xavier's initialisation, as JoeyNMT does."""
    initialise_as: Literal["own", "nslt", "fairseq"] = "own"
    """Draw the initial weights as that toolkit does."""
    learning_rate: PositiveFloat = 1e-3
    pretrained_share: NonNegativeFloat = 1.0
    """Of that rate, for a backbone, and a pretrained decoder or its adapter."""
    encoder_share: NonNegativeFloat = 0.1
    """Of that rate, for an encoder from another model."""
    warmup: NonNegativeInt = 200
    """Steps of linear rise."""
    schedule: Literal["cosine", "constant"] = "cosine"
    final_rate: NonNegativeFloat = 0.0
    """Where a cosine ends; and the rate of the last `final_share` of the steps."""
    cycle: NonNegativeInt = 0
    """If set, the cosine begins after the warm-up and again every so many steps."""
    final_share: float = Field(default=0.0, ge=0, lt=1)
    beta2: float = Field(default=0.98, gt=0, lt=1)
    weight_decay: NonNegativeFloat = 0.05
    decay_all: bool = False
    """Apply the weight decay to biases and norms too."""
    clip_norm: PositiveFloat = 1.0
    sum_loss: bool = False
    """Sum the text's loss over each sentence, which makes `clip_norm` that many times tighter."""
    label_smoothing: float = Field(default=0.1, ge=0, lt=1)
    consistency: NonNegativeFloat = 0.0
    """R-Drop's weight: each batch is read twice under different dropout, and the two must agree."""
    backwards: float = Field(default=0.0, ge=0, le=1)
    """The share of sentences that each epoch also teaches from text to glosses."""
    gloss_weight: PositiveFloat = 0.3
    """The gloss head's loss beside a decoder's."""
    averaging: float = Field(default=0.995, ge=0, lt=1)
    """Decay of the moving average (EMA) of the weights, which is what gets scored and kept."""
    drills: float = Field(default=0.0, ge=0, le=1)
    """The share of sentences replaced by random signs, from a dictionary or cut by gloss spans."""
    non_signs: float = Field(default=0.0, ge=0, lt=1)
    """The share of a dictionary's drilled signs that are abandoned, frozen, halved or turned. The
    gloss head learns to give those no name."""
    mixup: float = Field(default=0.0, ge=0, lt=0.5)
    """The largest share of another sentence's rows to blend into each one's. Labels stay whole."""
    vary_clips: bool = False
    """Change each stored clip's tempo, and distort its hands, every time that it is used."""
    input_noise: NonNegativeFloat = 0.0
    """The spread of noise added to prepared rows: half for each clip, half for each row."""
    fewest_rows: NonNegativeInt = 0
    most_rows: PositiveInt | None = None
    """Training leaves out a clip with fewer or more rows of dense features."""
    longest_seconds: PositiveFloat | None = None
    """Training leaves out a clip of media that lasts longer."""
    dev_every: PositiveInt = 250
    dev_metric: str = "bleu4"
    """Chooses the checkpoint of a network that writes text; WER chooses a recogniser's."""
    dev_beam: int = Field(default=1, ge=1, le=100)
    patience: PositiveInt = 8
    """Stop after this many dev scorings with no gain."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"


class StageRecipe(Settings):
    network: NetworkSettings = NetworkSettings()
    training: TrainingSettings = TrainingSettings()
    search: SearchSettings = SearchSettings()

    @field_validator("network")
    @classmethod
    def _completed(cls, network: NetworkSettings) -> NetworkSettings:
        return network.completed()

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.training.drills and self.network.decoder_layers:
            raise ValueError("random signs have no text, so drills need decoder_layers = 0")
        if self.training.consistency and not self.network.decoder_layers:
            raise ValueError("training.consistency is for a network that writes text")
        if self.training.final_share and not self.training.final_rate:
            raise ValueError("training.final_share needs a training.final_rate above 0")
        if self.search.back_weight and not self.training.backwards:
            raise ValueError("search.back_weight needs a network taught with training.backwards")
        return self


class SubwordSettings(Settings):
    kind: SubwordKind = "unigram"
    size: PositiveInt = 2000
    respell_glosses: bool = False
    """As the text spells them: KOENNEN as "können"."""


class BackboneRecipe(Settings):
    """What is left out takes the network's published value."""

    name: str | None = None
    weights: str | None = None
    """A checkpoint file, "imagenet" (the default for cnn) or "untrained"."""
    size: PositiveInt | None = None
    window: PositiveInt | None = None
    stride: PositiveInt | None = None
    trained_stages: NonNegativeInt | Literal["all"] = 0
    """How many of its last stages learn. With none, its rows are extracted once and kept."""


class CardSettings(Settings):
    name: str = ""
    """The output folder's name, if empty."""
    summary: str = ""
    limits: str = ""
    """One line, shown with every translation."""
    details: str = ""


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a recipe's settings came from. A run keeps this, to go on as it began.

    Two recipes with the same settings are equal, wherever those came from.
    """

    presets: tuple[str, str] = field(default=("", ""), compare=False)
    """The names of those that the recipe and its cascade extend."""
    own: tuple[str, ...] = field(default=(), compare=False)
    """The keys that the user set."""
    inherited: dict[str, Any] = field(default_factory=dict, compare=False)
    """The other settings, which come from presets and defaults."""


class Recipe(StageRecipe):
    PATH_KEYS: ClassVar = ("network.pretrained", "cascade.network.pretrained", "backbone.weights")
    """Settings that may be paths. Those are private, and a run may move to another machine."""

    input: str = "hands"
    """A front end's name; cnn, i3d or swin, for a backbone; or "glosses"."""
    backbone: BackboneRecipe = BackboneRecipe()
    rate: PositiveFloat | None = None
    """Rows a second or, for a backbone, frames; the front end's own if not given."""
    seed: NonNegativeInt = 1
    subwords: SubwordSettings = SubwordSettings()
    cascade: StageRecipe | None = None
    """A second network, which turns the first one's glosses into text."""
    cascade_glosses: Literal["true", "recognised"] = "true"
    """Which glosses that network learns from."""
    truecaser: TruecaserName = "learnt"
    paraphrases: Path | None = None
    """A file from `signtext rephrase`. Each epoch draws a text or one of its paraphrases."""
    card: CardSettings = CardSettings()
    _origin: Origin = PrivateAttr(Origin())
    _fine_tunes: bool = PrivateAttr(False)
    # The preset's `pretrained_share`, where it was lowered for a backbone.
    _full_share: float | None = PrivateAttr(None)

    @property
    def fine_tunes(self) -> bool:
        """Whether it took all its networks from a base model, since it describes none itself."""
        return self._fine_tunes

    @property
    def backbone_settings(self) -> BackboneSettings | None:
        if self.input not in DEFAULT_BACKBONES:
            return None
        name = self.backbone.name or DEFAULT_BACKBONES[self.input]
        sizes = self.backbone.model_dump(include={"size", "window", "stride"})
        return BackboneSettings(name=name, **sizes)

    @property
    def takes_typed_glosses(self) -> bool:
        """Whether the model's input is glosses, so that it has no front end."""
        return self.input == "glosses"

    @property
    def reads_glosses(self) -> bool:
        """Whether the network that writes the text does."""
        return self.takes_typed_glosses or self.cascade is not None

    @property
    def stages(self) -> list[StageRecipe]:
        return [self] if self.cascade is None else [self, self.cascade]

    @property
    def by_key(self) -> dict[str, Any]:
        """Its settings by dotted key, less the card and the file of paraphrases."""
        left_out = {"card", "paraphrases", *["cascade"] * (self.cascade is None)}
        return dotted(self.model_dump(exclude=left_out))

    @property
    def learnt_with(self) -> dict[str, Any]:
        """The settings that shape its weights, less any paths."""
        left_out = ("search.", "cascade.search.", *self.PATH_KEYS)
        return {key: value for key, value in self.by_key.items() if not key.startswith(left_out)}

    @property
    def origin(self) -> Origin:
        """A setting that a program changed after loading the recipe counts as the user's own."""
        settings, loaded = self.by_key, self._origin.inherited
        inherited = {key: value for key, value in loaded.items() if settings.get(key) == value}
        return Origin(self._origin.presets, tuple(sorted(settings.keys() - inherited)), inherited)

    def coming_from(self, presets: tuple[str, str], own: Collection[str]) -> Self:
        inherited = {key: value for key, value in self.by_key.items() if key not in own}
        copy = self.model_copy()
        copy._origin = Origin(presets, (), inherited)
        return copy

    def as_begun(self, then: Origin) -> Self:
        """The user's own settings, over those that the same presets gave when a run began."""
        now = self.origin
        if then.presets != now.presets:
            return self
        own = {key: value for key, value in self.by_key.items() if key in (*now.own, *then.own)}
        values: dict[str, Any] = {"card": self.card, "paraphrases": self.paraphrases}
        for key, value in (then.inherited | own).items():
            set_dotted(values, key, value)
        try:
            return self.model_validate(values).coming_from(now.presets, now.own)
        except ValidationError:
            return self

    @model_validator(mode="after")
    def _stages_fit(self) -> Self:
        if self.cascade and self.network.decoder_layers:
            raise ValueError("a cascade's first network only recognises: set decoder_layers = 0")
        if self.truecaser != "learnt" and self.stages[-1].network.pretrained:
            raise ValueError("a pretrained decoder writes its own capitals, and needs no truecaser")
        if self.training.backwards and not self.takes_typed_glosses:
            raise ValueError("training.backwards is for a network that reads glosses: a cascade's")
        if self.cascade_glosses == "recognised" and not self.cascade:
            raise ValueError("cascade_glosses needs a cascade")
        backbone = self.backbone_settings
        if backbone and backbone.kind != self.input:
            raise ValueError(f"the backbone {backbone.name} goes with input = {backbone.kind}")
        if self.backbone.trained_stages and backbone and self.training.input_noise:
            raise ValueError("input_noise is for rows, and a backbone that learns reads frames")
        for stage in self.stages[not self.takes_typed_glosses :]:
            if stage.network.recognises or stage.network.rows_per_step > 1:
                raise ValueError("a network that reads glosses has no gloss_head or rows_per_step")
        return self


def set_dotted(table: dict[str, Any], key: str, value: object) -> None:
    *sections, last = key.split(".")
    for section in sections:
        table = table.setdefault(section, {})
    table[last] = value


def dotted(table: Mapping[str, Any], within: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        is_table = isinstance(value, dict)
        flat |= dotted(value, f"{within}{key}.") if is_table else {f"{within}{key}": value}
    return flat
