import logging
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from signtext.core.clip import Source
from signtext.core.errors import InputError

log = logging.getLogger(__name__)


class Kind(StrEnum):
    hands = "hands"
    holistic = "holistic"


def extract(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="CORPUS|VIDEO...", help="Corpora, videos or folders of frames."),
    ],
    features: Annotated[Kind, typer.Option(help="The front end.")] = Kind.hands,
    output: Annotated[
        Path | None,
        typer.Option(help="A folder. By default CORPUS/features, or beside each video."),
    ] = None,
    rate: Annotated[
        float | None,
        typer.Option(min=0.1, max=1000, help="Rows a second: 12.5, or 25 for a hands .npy."),
    ] = None,
    fps: Annotated[
        float | None,
        typer.Option(min=0.1, max=1000, help="Of a folder of frames or of OpenPose JSON: 25."),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a video's earlier file.")
    ] = False,
) -> None:
    """Extract landmarks: a corpus's into a feature store, a video's into a .npy or .pose file."""
    from signtext.corpora.manifest import INFO_FILE
    from signtext.features.exporting import export, export_path
    from signtext.formats.media import media_kind

    kind, failed = features.value, False
    made_from = {path.resolve(): path for path in inputs}
    for path in dict.fromkeys(inputs):
        try:
            if (path / INFO_FILE).is_file():
                failed |= not _fill_store(path, kind, rate, output)
                continue
            media_kind(path)
            target = export_path(path, kind, output)
            if target.resolve() in made_from:
                taken = f"{target} is taken by {made_from[target.resolve()]}"
                raise InputError(path, f"{taken}; extract it alone, to another --output")
            made_from[target.resolve()] = path
            if target.exists() and not overwrite:
                log.warning("%s exists and was kept; --overwrite replaces it", target)
                continue
            export(Source(path, fps=fps), kind, rate, target)
            typer.echo(target)
            if kind == "hands" and rate not in (None, 25):
                log.warning("a .npy does not record its rate: translate it with --fps %g", rate)
        except InputError as error:
            log.error("error: %s", error)
            failed = True
    raise typer.Exit(int(failed))


def _fill_store(corpus: Path, kind: str, rate: float | None, output: Path | None) -> bool:
    from signtext.corpora.manifest import read_corpus
    from signtext.features.front_ends import front_end
    from signtext.features.store import FeatureStore

    clips = [clip for split in read_corpus(corpus).splits.values() for clip in split]
    sources = [(clip.id, source) for clip in clips if (source := clip.source())]
    if not sources:
        raise InputError(corpus, "none of its clips has media; prepare it with its videos")
    rate = rate or front_end(kind).rate
    store = FeatureStore.of_corpus(corpus, output)
    failures = store.fill([source for _, source in sources], front_end(kind), rate)
    failed = [(name, failures[source]) for name, source in sources if source in failures]
    for name, error in failed:
        log.error("error: clip %s: %s", name, error)
    typer.echo(
        f"{store.folder}: {len(sources) - len(failed)} clips ready "
        f"({kind}, {rate:g} rows a second), "
        f"{len(failed)} failed, {len(clips) - len(sources)} without media"
    )
    return not failed
