import logging
import os
import signal
import sys
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from signtext import DEFAULT_MODEL
from signtext.cli.options import (
    CropBox,
    Device,
    Engine,
    Fps,
    LandmarkOrder,
    Model,
    Ray,
    RayWorkers,
    check_ray,
    check_spared,
    parse_crop,
)
from signtext.core.errors import InputError

log = logging.getLogger(__name__)


class Format(StrEnum):
    txt = "txt"
    json = "json"
    srt = "srt"
    vtt = "vtt"
    eaf = "eaf"


_LINE_FORMATS = (Format.txt, Format.json)


def translate(
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="INPUT...",
            help="Videos, folders of videos or of frames, dense features, or landmarks (.pose, "
            ".npy, .parquet, .pkl or OpenPose).",
            readable=False,
        ),
    ] = None,
    model: Model = DEFAULT_MODEL,
    format: Annotated[
        Format | None,
        typer.Option(
            case_sensitive=False,
            help="The output format. By default, it follows the suffix of --output, or is txt.",
        ),
    ] = None,
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="PATH",
            help="Write to this file in place of stdout. If it is a folder, each input gets its "
            "own file there.",
        ),
    ] = None,
    fps: Fps = None,
    crop: CropBox = None,
    landmark_order: LandmarkOrder = None,
    guess: Annotated[
        bool, typer.Option("--guess", help="Show the best guess in place of a line with [unclear].")
    ] = False,
    raw: Annotated[
        bool,
        typer.Option(
            "--raw",
            help="Give the model's own text for scoring, whether or not it is sure, without "
            "restoring capitals or punctuation.",
        ),
    ] = False,
    written_language: Annotated[
        str | None,
        typer.Option(
            metavar="CODE",
            help="The language to write, for a model that has several. By default, the model "
            "infers it from the input.",
        ),
    ] = None,
    segments: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Cut the input at the times in this subtitle or ELAN file, and not at the "
            "signer's pauses.",
        ),
    ] = None,
    tier: Annotated[
        str | None, typer.Option(help="The ELAN tier that --segments takes its timings from.")
    ] = None,
    glosses: Annotated[
        str | None,
        typer.Option(
            metavar="FILE|-",
            help="Translate typed glosses from this file, or - for stdin. Each line is one "
            "sentence.",
        ),
    ] = None,
    camera: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=0,
            help="Translate live from the camera with this number, until Ctrl-C.",
        ),
    ] = None,
    attention: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Draw an attention map in this .png or .svg file. Several maps go in numbered "
            "files.",
        ),
    ] = None,
    overwrite: Annotated[
        bool,
        typer.Option(
            "--overwrite",
            help="Replace the output file that you name. In an output folder, replace only files "
            "that signtext wrote and nobody edited.",
        ),
    ] = False,
    device: Device = "auto",
    engine: Engine = "auto",
    ray: Ray = None,
    ray_workers: RayWorkers = None,
) -> None:
    """Translate signing into text or subtitles."""
    given = [bool(inputs), glosses is not None, camera is not None]
    _require(sum(given) == 1, "give one of: INPUT..., --glosses or --camera")
    _require(segments is not None or tier is None, "--tier goes with --segments")
    _require(ray is None or (inputs and not attention), "--ray takes INPUT..., and no --attention")
    check_ray(ray, ray_workers)
    box = parse_crop(crop)
    _require(glosses is None or crop is None, "--crop does not go with --glosses")
    _require(inputs or landmark_order is None, "--landmark-order goes with INPUT...")
    if inputs and len(inputs) > 1 and output is None and _format_of(last := inputs[-1]):
        _require(os.path.lexists(last), f"{last}: no such file; to write it, give --output {last}")

    from signtext.cli.batches.attention_files import names_at_stake
    from signtext.cli.batches.jobs import Jobs
    from signtext.cli.batches.transcribing import Options
    from signtext.corpora.inputs import find_inputs, output_names
    from signtext.formats.transcripts import read_timings
    from signtext.system.cluster import workers_at
    from signtext.translation.inputs import tracks_landmarks

    paths = find_inputs(inputs or [])
    _point_corpora_to_evaluate(inputs or [], paths)
    target = None if output in (None, "-") else Path(output or "")
    into_folder = output is not None and target is not None and _names_folder(output, paths)
    if target and not into_folder:
        format = format or _format_of(target)
        _require(format or not target.suffix, _no_format(target.suffix))
    format = format or Format.txt
    _require(segments is None or len(paths) == 1, "--segments times exactly one input")
    _require(glosses is None or format in _LINE_FORMATS, "glosses have no times; use txt or json")
    _require(paths or not into_folder, "--output must name a file here, not a folder")
    if len(paths) > 1 and not into_folder:
        _require(not target and format in _LINE_FORMATS, "several inputs need --output FOLDER")
    names = output_names(paths, format) if into_folder else []
    read = [*paths, segments, Path(glosses) if glosses else None]
    if attention:
        _require(attention.suffix.lower() in (".png", ".svg"), "--attention names a .png or .svg")
        single = camera is None and len(paths) < 2 and not into_folder
        _require(single, "--attention goes with one input or --glosses, and no output folder")
        _require(not target or target.resolve() != attention.resolve(), "--attention is --output")
        check_spared(read, names_at_stake(attention))
    if target:
        check_spared(read, [target / name for name in names] or [target])
        _require(not (into_folder and target.is_file()), f"--output {target} is not a folder")

    spans = read_timings(segments, tier) if segments else None
    options = Options(
        format.value,
        guess or raw,
        fps,
        spans,
        overwrite,
        raw,
        attention,
        box,
        landmark_order,
        engine,
        written_language,
    )
    jobs = Jobs(model, device, options)
    if not jobs.may_draw():
        raise typer.Exit(1)
    if glosses is not None:
        if fps:
            log.warning("note: --fps is not used, since glosses have no times")
        jobs.glosses(_typed_lines(glosses), "stdin" if glosses == "-" else glosses, target)
        raise typer.Exit(int(jobs.outputs.failed))
    if tracks_landmarks(jobs.description):
        # Read by torch when it is imported. Its idle threads would spin on the tracker's cores.
        os.environ.setdefault("OMP_NUM_THREADS", "1")
    if camera is not None:
        from signtext import Camera

        live = Camera(camera)
        if jobs.outputs.may_write(target):
            signal.signal(signal.SIGINT, lambda *_: live.stop())
            jobs.live(live, target)
    else:
        with workers_at(ray, device, ray_workers) as workers:
            if target and into_folder:
                jobs.batch(paths, target, workers)
            else:
                jobs.files(paths, target, workers)
    raise typer.Exit(int(jobs.outputs.failed))


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise typer.BadParameter(problem)


def _format_of(path: Path) -> Format | None:
    return Format.__members__.get(path.suffix[1:].lower())


def _no_format(suffix: str) -> str:
    from signtext.corpora.finding import VIDEO_SUFFIXES

    formats = ", ".join(f".{each}" for each in Format)
    problem = f"{suffix} is no format; end --output in one of {formats}, or give --format"
    if suffix.lower() in VIDEO_SUFFIXES:
        problem += ". Subtitles are not burnt into a video: a player loads the .srt beside it"
    return problem


def _point_corpora_to_evaluate(inputs: list[Path], found: list[Path]) -> None:
    """A corpus points at its videos. It may also lie among them, and then they are translated."""
    from signtext.corpora.manifest import INFO_FILE

    for folder in inputs:
        if os.access(folder / INFO_FILE, os.F_OK):
            hint = f"{folder} is a corpus; `signtext evaluate MODEL {folder}` translates its clips"
            inside = (path for path in found if folder in path.parents)
            _require(any(folder / "features" not in path.parents for path in inside), hint)
            log.info("note: %s", hint)


def _names_folder(output: str, inputs: list[Path]) -> bool:
    """What a name means does not depend on how many files a glob happened to match."""
    path = Path(output)
    if output.endswith(("/", os.sep)) or path.is_dir():
        return True
    return bool(inputs) and not path.suffix and not path.exists()


def _typed_lines(name: str) -> Iterable[list[str]]:
    """All at once, which is quickest, unless somebody is typing them."""
    from signtext.formats.lines import clean_text, read_lines

    if name != "-":
        return [read_lines(Path(name))]
    if sys.stdin.isatty():
        return ([clean_text(line.rstrip("\n"))] for line in sys.stdin)
    try:
        with open(sys.stdin.fileno(), encoding="utf-8-sig", closefd=False) as stdin:
            lines = [clean_text(line.rstrip("\n")) for line in stdin]
    except UnicodeDecodeError:
        raise InputError("stdin", "is not UTF-8 text") from None
    return [lines] if lines else []
