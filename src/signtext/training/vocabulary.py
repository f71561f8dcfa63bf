"""Learning a vocabulary from the training clips, and growing one for fine-tuning."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from signtext.bundle.vocabulary import Vocabulary, Writing
from signtext.core.clip import Clip
from signtext.core.errors import SigntextError
from signtext.corpora.composing.dictionary import Dictionary, find_twins
from signtext.decoding.prior import GlossPrior
from signtext.text.display import Display
from signtext.text.guard import learn_associations
from signtext.text.lexicon import Lexicon, load_rules
from signtext.text.subwords import PretrainedSubwords, Subwords, decoder_family
from signtext.text.truecasing import PackageTruecaser, Truecaser
from signtext.text.words import spellings, spelt
from signtext.training.settings import Recipe


def learn_vocabulary(
    recipe: Recipe,
    clips: list[Clip],
    texts: Mapping[str, list[Clip]],
    reworded: Sequence[str],
    rules: Path | None,
    dictionaries: Mapping[Path, Dictionary],
) -> Vocabulary:
    """`clips` teach the first network, and `texts`, by written language, the one that writes."""
    recognises, written = recipe.network.recognises, [*chain(*texts.values())]
    glossed = [*clips, *written] if recognises or recipe.reads_glosses else []
    glosses = tuple(sorted({gloss for clip in glossed for gloss in clip.glosses or ()}))
    prior = None
    twins: set[tuple[str, str]] = set()
    if recognises:
        prior, known = _prior(clips, glosses), set(glosses)
        for path in {clip.dictionary for clip in clips if clip.dictionary}:
            twins |= {pair for pair in find_twins(dictionaries[path]) if set(pair) <= known}
    lexicon = Lexicon(glosses, load_rules(rules)) if rules else None
    vocabulary = Vocabulary(glosses, prior, None, lexicon, tuple(sorted(twins)))
    if not recipe.stages[-1].network.decoder_layers:
        return vocabulary

    sources = [clip.glosses or () for clip in written] * recipe.reads_glosses
    # Only the first language can have the truecase package, which is for English.
    languages = sorted(texts, key="en".__ne__)
    code = recipe.stages[-1].network.language_code
    codes = languages if code == "auto" else [code]
    shared = _writing(recipe, [clip.text or "" for clip in written], reworded, sources, codes)
    tags: Sequence[int | None] = [None]
    if len(texts) > 1:
        subwords, tags = shared.subwords.with_tags(len(texts))
        if len(codes) > 1 and isinstance(subwords, PretrainedSubwords):
            subwords = subwords.with_codes_as_tags(codes)
        shared = replace(shared, subwords=subwords)
    writings: list[Writing] = []
    for language, tag in zip(languages, tags, strict=True):
        own = texts[language]
        writing = _with_capitals(
            recipe, replace(shared, language=language, tag=tag), own, not writings
        )
        if glosses and not rules:
            writing = _with_associations(writing, own, glosses)
        glossed_too = not recognises or all(clip.glosses for clip in own)
        writings.append(replace(writing, glossed=glossed_too))
    return replace(vocabulary, writing=writings[0], other_writings=tuple(writings[1:]))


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


def renewed_vocabulary(old: Vocabulary, clips: list[Clip], reworded: Sequence[str]) -> Vocabulary:
    """The clips' glosses in place of the old ones, with the old subwords grown."""
    grown = grown_vocabulary(Vocabulary(writing=old.writing), clips, reworded, takes_glosses=True)
    glosses, writing, lexicon = grown.glosses, grown.writing, None
    if writing and any(clip.text for clip in clips):
        # Real translations do not keep to the rules of a composed corpus.
        writing = _with_associations(writing, clips, glosses)
    elif old.lexicon:
        lexicon = Lexicon(glosses, old.lexicon.rules)
    return Vocabulary(glosses, _prior(clips, glosses), writing, lexicon)


def _prior(clips: Sequence[Clip], glosses: Sequence[str]) -> GlossPrior:
    ids = {gloss: index for index, gloss in enumerate(glosses)}
    sentences = {clip.glosses for clip in clips if clip.glosses}
    return GlossPrior.count(([ids[gloss] for gloss in s] for s in sentences), len(glosses))


def _with_associations(writing: Writing, clips: Sequence[Clip], glosses: Sequence[str]) -> Writing:
    """With what the guard learns from these clips, beside what it knew."""
    pairs = [(clip.glosses, clip.text) for clip in clips if clip.glosses and clip.text]
    learnt, old = learn_associations(pairs, glosses, writing.language), writing.associations
    return replace(writing, associations=old.extended(learnt) if old else learnt)


def _writing(
    recipe: Recipe,
    texts: list[str],
    reworded: Sequence[str],
    sources: Sequence[Sequence[str]],
    codes: Sequence[str],
) -> Writing:
    """The subwords and spellings, which all of a model's languages share."""
    spelling = (
        spellings(sorted(set().union(*sources)), texts) if recipe.subwords.respell_glosses else {}
    )
    lines = [*texts, *reworded, *(spelt(glosses, spelling) for glosses in sources)]
    if (network := recipe.stages[-1].network).pretrained:
        code = codes[0] if len(codes) == 1 else ""
        cut = PretrainedSubwords.learn(lines, network.pretrained, code, bool(network.lora_rank))
        if network.language_code not in ("", "auto") and decoder_family(cut.config) != "mbart":
            raise SigntextError(
                "network.language_code would have no effect, since only mBART has one"
            )
        return Writing(cut, Truecaser({}, False), spelling)
    subwords = Subwords.learn(lines, recipe.subwords.kind, recipe.subwords.size)
    return Writing(subwords, Truecaser({}, False), spelling)


def _with_capitals(recipe: Recipe, writing: Writing, clips: list[Clip], first: bool) -> Writing:
    texts = [clip.text or "" for clip in clips]
    writing = replace(writing, display=Display.learn(texts, writing.language))
    if recipe.stages[-1].network.pretrained:
        # It writes capitals itself.
        return writing
    by_package = first and recipe.truecaser != "learnt"
    return replace(writing, truecaser=PackageTruecaser() if by_package else Truecaser.learn(texts))
