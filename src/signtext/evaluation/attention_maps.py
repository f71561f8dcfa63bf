"""Attention maps of a handful of an evaluation's sentences, for its report."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from signtext.corpora.manifest import Corpus
from signtext.evaluation.inputs import ClipReader
from signtext.evaluation.result import Evaluation
from signtext.features.store import FeatureStore
from signtext.formats.attention_map import AttentionMap
from signtext.translation.attention import attention_map
from signtext.translation.attention_files import lacks_attention
from signtext.translation.model import Model
from signtext.translation.timed_rows import TimedRows

_SENTENCES = 6


@dataclass(frozen=True, slots=True)
class Maps:
    by_clip: Mapping[str, AttentionMap] = field(default_factory=dict)
    why_none: str | None = None


def attention_maps(
    model: Model, corpus: Corpus, result: Evaluation, store: Path | None = None
) -> Maps:
    """Of sentences evenly spread over the split, so that they are not picked for their looks."""
    description = model.description
    if why := lacks_attention(description):
        return Maps(why_none=why if description.writes else None)
    clips = {clip.id: clip for clip in corpus.splits[result.split]}
    written = [sentence for sentence in result.sentences if sentence.hypothesis]
    features = FeatureStore.of_corpus(corpus.folder, store)
    reader = ClipReader(description.front_end, features, model.backbone)
    maps = {}
    for sentence in written[:: max(1, len(written) // _SENTENCES)][:_SENTENCES]:
        clip = clips[sentence.id]
        if len(model.stages) > 1:
            found = attention_map(model, tuple(sentence.glosses or ()))
        elif description.front_end is None:
            found = attention_map(model, clip.glosses or ())
        else:
            rows = reader.rows(clip)
            found = attention_map(model, TimedRows.of(description, rows, rows.values))
        if found:
            maps[clip.id] = found.illustrated(media) if (media := clip.source()) else found
    return Maps(maps)
