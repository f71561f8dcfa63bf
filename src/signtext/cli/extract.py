import logging
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from signtext.cli.options import Device
from signtext.core.clip import Source
from signtext.core.errors import InputError

if TYPE_CHECKING:
    from signtext.features.front_ends import FrontEnd

log = logging.getLogger(__name__)


class Kind(StrEnum):
    hands = "hands"
    holistic = "holistic"
    cnn = "cnn"
    i3d = "i3d"
    swin = "swin"


def extract(
    inputs: Annotated[
        list[Path],
        typer.Argument(
            metavar="CORPUS|VIDEO...", help="Corpora, videos, or folders of videos or of frames."
        ),
    ],
    features: Annotated[
        Kind, typer.Option(case_sensitive=False, help="The front end.")
    ] = Kind.hands,
    output: Annotated[
        Path | None,
        typer.Option(help="A folder. By default CORPUS/features, or beside each video."),
    ] = None,
    rate: Annotated[
        float | None,
        typer.Option(
            min=0.1, max=1000, help="Frames read a second: 12.5, or 25 for a backbone or a .npy."
        ),
    ] = None,
    fps: Annotated[
        float | None,
        typer.Option(min=0.1, max=1000, help="Of a folder of frames or of OpenPose JSON: 25."),
    ] = None,
    backbone: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="For cnn, alexnet or a timm model: resnet18.a1_in1k. For i3d, i3d or i3d-wlasl.",
        ),
    ] = None,
    weights: Annotated[
        str | None,
        typer.Option(
            metavar="FILE|imagenet|untrained", help="For cnn, imagenet; i3d and swin need it."
        ),
    ] = None,
    window: Annotated[int | None, typer.Option(help="Frames to a row of i3d or swin: 16.")] = None,
    stride: Annotated[
        int | None, typer.Option(help="Frames from one row to the next: 1, or 2 for swin.")
    ] = None,
    size: Annotated[
        int | None, typer.Option(help="A frame's side in pixels: 224, or 227 for alexnet.")
    ] = None,
    device: Device = "auto",
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a video's earlier file.")
    ] = False,
) -> None:
    """Extract features: a corpus's into a feature store, a video's into a .npy or .pose file."""
    from signtext.core.features import DEFAULT_FPS
    from signtext.features.exporting import export, export_path
    from signtext.features.front_ends import front_end
    from signtext.formats.media import media_kind

    given = {"name": backbone, "window": window, "stride": stride, "size": size}
    if features not in (Kind.hands, Kind.holistic):
        reader = _backbone_reader(features.value, given, weights, device)
    elif any(value is not None for value in (*given.values(), weights)):
        options = "--backbone, --weights, --window, --stride and --size"
        raise typer.BadParameter(f"{options} go with --features cnn, i3d or swin")
    else:
        reader = front_end(features.value)

    paths = dict.fromkeys(path for named in inputs for path in _expanded(named))
    made_from, failed = {path.resolve(): path for path in paths}, False
    for path in paths:
        try:
            if _is_corpus(path):
                failed |= not _fill_store(path, reader, rate or reader.rate, output)
                continue
            media_kind(path)
            target = export_path(path, reader, output)
            if target.resolve() in made_from:
                taken = f"{target} is taken by {made_from[target.resolve()]}"
                raise InputError(path, f"{taken}; extract it alone, to another --output")
            made_from[target.resolve()] = path
            if target.exists() and not overwrite:
                log.warning("%s exists and was kept; --overwrite replaces it", target)
                continue
            export(Source(path, fps=fps), reader, rate, target)
            typer.echo(target)
            rows = (rate or DEFAULT_FPS) / reader.stride
            if target.suffix == ".npy" and rows != DEFAULT_FPS:
                log.warning("a .npy does not record its rate: translate it with --fps %g", rows)
        except InputError as error:
            log.error("error: %s", error)
            failed = True
    raise typer.Exit(int(failed))


def _backbone_reader(
    kind: Any, given: dict[str, Any], weights: str | None, device: str
) -> "FrontEnd":
    from pydantic import ValidationError

    from signtext.models.backbones.settings import DEFAULT_BACKBONES, BackboneSettings

    try:
        name = given["name"] or DEFAULT_BACKBONES[kind]
        settings = BackboneSettings.model_validate(given | {"name": name})
    except ValidationError as error:
        fault = error.errors()[0]
        option = "".join(f"--{key}".replace("name", "backbone") for key in fault["loc"])
        problem = fault["msg"].removeprefix("Value error, ")
        raise typer.BadParameter(problem, param_hint=option or None) from None
    if settings.kind != kind:
        raise typer.BadParameter(f"{settings.name} goes with --features {settings.kind}")
    if weights is None and kind != "cnn":
        raise typer.BadParameter(f"{kind} has no default weights; give --weights FILE")

    from signtext.features.pictures import backbone_front_end
    from signtext.models.backbones.backbone import Backbone
    from signtext.runtime.devices import choose_device

    backbone = Backbone(settings).to(choose_device(device))
    backbone.load_published(weights)
    return backbone_front_end(backbone)


def _is_corpus(path: Path) -> bool:
    from signtext.corpora.manifest import INFO_FILE

    return (path / INFO_FILE).is_file()


def _expanded(path: Path) -> list[Path]:
    """A folder's videos, without the files that an earlier run put beside them."""
    from signtext.translation.batch import find_inputs

    inside = [] if _is_corpus(path) else find_inputs([path])
    return [each for each in inside if each.suffix.lower() not in (".npy", ".pose")] or [path]


def _fill_store(corpus: Path, reader: "FrontEnd", rate: float, output: Path | None) -> bool:
    from signtext.corpora.manifest import read_corpus
    from signtext.features.store import FeatureStore

    clips = [clip for split in read_corpus(corpus).splits.values() for clip in split]
    sources = [(clip.id, source) for clip in clips if (source := clip.source())]
    if not sources:
        raise InputError(corpus, "none of its clips has media; prepare it with its videos")
    store = FeatureStore.of_corpus(corpus, output)
    failures = store.fill([source for _, source in sources], reader, rate)
    failed = [(name, failures[source]) for name, source in sources if source in failures]
    for name, error in failed:
        log.error("error: clip %s: %s", name, error)
    typer.echo(
        f"{store.folder}: {len(sources) - len(failed)} clips ready "
        f"({reader.name}, {rate / reader.stride:g} rows a second), "
        f"{len(failed)} failed, {len(clips) - len(sources)} without media"
    )
    return not failed
