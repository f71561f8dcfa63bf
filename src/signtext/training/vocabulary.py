"""Learning a vocabulary from the training clips, and growing one for fine-tuning."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from signtext.bundle.vocabulary import Vocabulary, Writing
from signtext.core.clip import Clip
from signtext.corpora.composing.dictionary import Dictionary, find_twins
from signtext.corpora.manifest import CorpusInfo
from signtext.decoding.prior import GlossPrior
from signtext.text.display import Display
from signtext.text.guard import learn_associations
from signtext.text.lexicon import Lexicon, load_rules
from signtext.text.subwords import PretrainedSubwords, Subwords
from signtext.text.truecasing import PackageTruecaser, Truecaser
from signtext.text.words import spellings, spelt
from signtext.training.recipe import Recipe


def learn_vocabulary(
    recipe: Recipe,
    info: CorpusInfo,
    clips: list[Clip],
    reworded: Sequence[str],
    rules: Path | None,
    dictionaries: Mapping[Path, Dictionary],
) -> Vocabulary:
    recognises = recipe.network.recognises
    sentences = [clip.glosses or () for clip in clips] if recognises or recipe.reads_glosses else []
    glosses = tuple(sorted(set().union(*sentences)))
    prior = writing = None
    twins: set[tuple[str, str]] = set()
    if recognises:
        ids = {gloss: index for index, gloss in enumerate(glosses)}
        distinct = ([ids[gloss] for gloss in sentence] for sentence in set(sentences))
        prior = GlossPrior.count(distinct, len(glosses))
        for path in {clip.dictionary for clip in clips if clip.dictionary}:
            twins |= {pair for pair in find_twins(dictionaries[path]) if set(pair) <= ids.keys()}
    if recipe.stages[-1].network.decoder_layers:
        texts = [clip.text or "" for clip in clips]
        writing = _writing(recipe, info, texts, reworded, sentences * recipe.reads_glosses)
        writing = replace(writing, language=info.written_language)
        if glosses and not rules:
            writing = _with_associations(writing, clips, glosses)
    lexicon = Lexicon(glosses, load_rules(rules)) if rules else None
    return Vocabulary(glosses, prior, writing, lexicon, tuple(sorted(twins)))


def grown_vocabulary(
    old: Vocabulary, clips: list[Clip], reworded: Sequence[str], takes_glosses: bool
) -> Vocabulary:
    """New glosses and pieces go last, so that the old ones keep their weights."""
    sentences = [clip.glosses for clip in clips if clip.glosses and takes_glosses]
    glosses = (*old.glosses, *sorted(set().union(*sentences) - set(old.glosses)))
    grown = replace(
        old, glosses=glosses, lexicon=old.lexicon and Lexicon(glosses, old.lexicon.rules)
    )
    if old.prior:
        ids = ([grown.ids[gloss] for gloss in sentence] for sentence in sentences)
        grown = replace(grown, prior=old.prior.extended(ids, len(glosses)))
    if writing := old.writing:
        texts = [clip.text for clip in clips if clip.text]
        subwords = writing.subwords.extended([*texts, *reworded, *map(writing.spell, sentences)])
        if isinstance(writing.truecaser, Truecaser) and isinstance(subwords, Subwords):
            writing = replace(writing, truecaser=writing.truecaser.extended(texts))
        if writing.associations:
            writing = _with_associations(writing, clips, glosses)
        grown = replace(grown, writing=replace(writing, subwords=subwords))
    return grown


def _with_associations(writing: Writing, clips: Sequence[Clip], glosses: Sequence[str]) -> Writing:
    """With what the guard learns from these clips, beside what it knew."""
    pairs = [(clip.glosses, clip.text) for clip in clips if clip.glosses and clip.text]
    learnt, old = learn_associations(pairs, glosses, writing.language), writing.associations
    return replace(writing, associations=old.extended(learnt) if old else learnt)


def _writing(
    recipe: Recipe,
    info: CorpusInfo,
    texts: list[str],
    reworded: Sequence[str],
    sources: Sequence[Sequence[str]],
) -> Writing:
    spelling = (
        spellings(sorted(set().union(*sources)), texts) if recipe.subwords.respell_glosses else {}
    )
    lines = [*texts, *reworded, *(spelt(glosses, spelling) for glosses in sources)]
    display = Display.learn(texts, info.written_language)
    if name := recipe.stages[-1].network.pretrained:
        # It writes capitals itself.
        return Writing(
            PretrainedSubwords.learn(lines, name), Truecaser({}, False), spelling, display
        )
    subwords = Subwords.learn(lines, recipe.subwords.kind, recipe.subwords.size)
    truecaser = Truecaser.learn(texts) if recipe.truecaser == "learnt" else PackageTruecaser()
    return Writing(subwords, truecaser, spelling, display)
