"""An evaluation as text, as JSON, and as the notes that its report adds."""

from collections.abc import Mapping
from dataclasses import asdict, replace

from signtext.evaluation.gloss_details import Reach
from signtext.evaluation.result import Evaluation
from signtext.metrics.scores import LABELS, Scores


def as_json(result: Evaluation) -> dict[str, object]:
    values = {key: getattr(result, key) for key in ("model", "corpus", "split", "notes")}
    values["scores"] = {name: scores.as_json() for name, scores in result.scores.items()}
    values["left_out"] = result.left_out
    values["clips"] = {"scored": len(result.sentences), "left_out": len(result.left_out)}
    if result.details:
        values["details"] = {
            row: {
                kind: {**asdict(each), "share": each.share, "share_of_all": each.share_of_all}
                for kind, each in kinds.items()
            }
            for row, kinds in result.details.items()
        }
    if baseline := result.baseline:
        sides = {side: each.as_json() for side, each in baseline.comparisons.items()}
        about = {key: getattr(baseline, key) for key in ("model", "clips", "left_out")}
        values["baseline"] = about | sides
    return values


def as_text(result: Evaluation) -> str:
    clips = f"{len(result.sentences)} clips"
    if result.left_out:
        clips += (
            f" of {len(result.sentences) + len(result.left_out)}, {len(result.left_out)} left out"
        )
    blocks = [f"{result.model} on {result.corpus}, {result.split}: {clips}"]
    blocks += [f"{name}\n{scores.as_text()}" for name, scores in result.scores.items()]
    if baseline := result.baseline:
        blocks += [
            f"{side}, against {baseline.model}: {baseline.clips} clips\n{comparison.as_text()}"
            for side, comparison in baseline.comparisons.items()
        ]
    blocks += [_details_table(row, kinds) for row, kinds in result.details.items()]
    return "\n\n".join([*blocks, "\n".join(result.notes)])


def for_report(result: Evaluation) -> Evaluation:
    """With a note for each headline figure that the page has no table for."""
    notes = list(result.notes)
    for row, scores in result.scores.items():
        if scores.spread:
            name = _headline(scores)
            notes.append(f"{row}: {LABELS[name]} {scores.values[name]:.2f}, {scores.spread[name]}.")
    if baseline := result.baseline:
        for side, each in baseline.comparisons.items():
            name = _headline(each.system)
            notes.append(
                f"{side}: {LABELS[name]} {each.system.values[name]:.2f} against {baseline.model}'s "
                f"{each.baseline.values[name]:.2f}, p = {each.p_values[name]:.4f}."
            )
    for row, kinds in result.details.items():
        if (reach := kinds["all"]).in_reference:
            notes.append(
                f"{row}: has {_percent(reach.share)} of the {reach.in_reference:.0f} numbers, days "
                "and places that are in both the glosses and the reference."
            )
    return replace(result, notes=notes)


def _details_table(row: str, kinds: Mapping[str, Reach]) -> str:
    line = "{:<9}{:>12}{:>16}{:>18}{:>16}".format
    lines = [
        f"{row}: numbers, days and places",
        line("", "in glosses", "reach the text", "in reference too", "reach the text"),
    ]
    for kind, each in kinds.items():
        cells = f"{each.in_glosses:.0f}", _percent(each.share_of_all), f"{each.in_reference:.0f}"
        lines.append(line(kind, *cells, _percent(each.share)))
    return "\n".join(lines)


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1f}%"


def _headline(scores: Scores) -> str:
    return "bleu4" if "bleu4" in scores.values else "wer"
