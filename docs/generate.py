"""Write the two reference pages that come from the code. Run it as `python docs/generate.py`."""

import ast
import inspect
import pkgutil
import re
from collections.abc import Iterator
from enum import Enum
from itertools import pairwise
from pathlib import Path
from typing import Any, get_args, get_type_hints

import typer
from typer.core import TyperOption

from signtext.cli import app

REFERENCE = Path(__file__).parent / "reference"
NOTICE = "<!-- Written by docs/generate.py. Change the code's own text, and run that again. -->"
WIDTH = 100

# The public names, by section and module. A class shows the methods that are in its brackets.
API = {
    "Main functions": {"signtext": "load teach prepare train evaluate score"},
    "Translating": {
        "signtext": "Translator(translate,stream,translate_many,translate_glosses,align,attention,"
        "diagnosis,lookup,search,skeleton) Segment Gloss Camera(stop) SigntextError",
        "signtext.formats.transcripts": "render",
    },
    "Teaching, looking up and searching": {
        "signtext.teaching.teacher": "Teacher(start,signs,add,remove,alike)",
        "signtext.bundle.takes": "Take",
        "signtext.translation.lookup": "Match",
        "signtext.translation.searching": "Hit",
        "signtext.bundle.skeletons": "Skeleton(as_json,as_svg)",
    },
    "Training": {
        "signtext.training.trainer": "DevReport",
        "signtext": "register_encoder",
        "signtext.core.features": "Joints",
    },
    "Corpora": {
        "signtext.core.clip": "Clip",
        "signtext.corpora.manifest": "Corpus CorpusInfo read_corpus write_corpus",
    },
    "Scores": {
        "signtext.evaluation.result": "Evaluation(as_json)",
        "signtext.metrics.measurement": "Scores Comparison",
        "signtext.metrics.scoring": "score_text score_glosses measure_text",
        "signtext.evaluation.gloss_details": "details_reached",
    },
    "Text": {
        "signtext.text.lexicon": "Lexicon(sign,unsigned_words,keeps_meaning) load_rules",
        "signtext.rephrasing.rephraser": "Rephraser(named,rephrase)",
        "signtext.rephrasing.files": "read_paraphrases",
    },
    "Writing your own parts": {
        "signtext.corpora.reading": "Reader Reading Entry",
        "signtext.features.front_ends": "FrontEnd",
        "signtext.features.chunks": "in_chunks timed",
        "signtext.formats.video": "read_pictures",
    },
    "Inputs": {"signtext.core.clip": "Source", "signtext.core.features": "Features"},
}
# The type aliases that those signatures use, by module.
ALIASES = {
    "signtext.translation.inputs": "Media Footage Timings",
    "signtext.formats.media": "Frame",
    "signtext.core.clip": "Crop",
}


def api_page() -> Iterator[str]:
    yield f"# Python API\n\n{NOTICE}"
    yield (
        "These are the public names, and [the Python tutorial](../tutorials/python.md) shows them "
        "in use.\nAnything else in the package may change between releases.\n\n"
        "`signtext.__version__` is the release, and `signtext.DEFAULT_MODEL` is the name of the "
        "model that\n`load` takes by default."
    )
    for title, modules in API.items():
        yield f"## {title}"
        for module, names in modules.items():
            for name, methods in re.findall(r"(\w+)(?:\((.*?)\))?", names):
                public = pkgutil.resolve_name(f"{module}:{name}")
                yield f"### `{module}.{name}`"
                if inspect.isclass(public):
                    yield from _class(public, re.findall(r"\w+", methods))
                else:
                    yield from _function(_parsed(public), name)
    yield "### Type aliases"
    aliases = [row for module, names in ALIASES.items() for row in _aliases(module, names.split())]
    yield _table(("Name", "Type", "Meaning"), aliases)


def _aliases(module: str, names: list[str]) -> Iterator[tuple[str, str, str]]:
    body = ast.parse(inspect.getsource(pkgutil.resolve_name(module))).body
    for pair in pairwise(body):
        match pair:
            case ast.Assign([ast.Name(name)], value), ast.Expr(ast.Constant(str(meaning))):
                if name in names:
                    yield f"`{name}`", f"`{_code(value)}`", meaning


def _parsed(public: Any) -> Any:
    return ast.parse(inspect.getsource(public)).body[0]


def _class(public: type, methods: list[str]) -> Iterator[str]:
    node = _parsed(public)
    ours = [each for each in public.__mro__[::-1] if each.__module__.startswith("signtext.")]
    yield _docstring(node)
    functions = {each.name: each for each in node.body if isinstance(each, ast.FunctionDef)}
    if fields := [field for each in ours for field in _fields(_parsed(each))]:
        yield _table(("Attribute", "Type", "Meaning"), fields)
    elif "__init__" in functions:
        yield from _function(functions["__init__"], node.name)
    for name in methods:
        yield f"#### `{node.name}.{name}`"
        yield from _function(functions[name], name)


def _fields(node: ast.ClassDef) -> Iterator[tuple[str, str, str]]:
    """Public fields, each with the string that follows it, and documented properties."""
    for each, following in zip(node.body, [*node.body[1:], None], strict=True):
        match each:
            case ast.AnnAssign(target=ast.Name(id=name)) if not name.startswith("_"):
                match following:
                    case ast.Expr(value=ast.Constant(value=str(meaning))):
                        pass
                    case _:
                        meaning = ""
                yield f"`{name}`", f"`{_code(each.annotation)}`", meaning
            case ast.FunctionDef(name=name, decorator_list=[ast.Name(id="property")]):
                if _docstring(each) and _is_record(node):
                    yield f"`{name}`", f"`{_code(each.returns)}`", _docstring(each)


def _is_record(node: ast.ClassDef) -> bool:
    return any(isinstance(each, ast.AnnAssign) for each in node.body)


def _function(node: ast.FunctionDef, name: str) -> Iterator[str]:
    yield f"```text\n{_signature(node, name)}\n```"
    yield _docstring(node)


def _signature(node: ast.FunctionDef, name: str) -> str:
    def one(argument: ast.arg, default: ast.expr | None = None) -> str:
        typed = f": {_code(argument.annotation)}" if argument.annotation else ""
        return f"{argument.arg}{typed}" + (f" = {ast.unparse(default)}" if default else "")

    given = node.args
    defaults = [None] * (len(given.args) - len(given.defaults)) + given.defaults
    parts = [part for part in map(one, given.args, defaults) if part not in ("self", "cls")]
    if given.vararg or given.kwonlyargs:
        parts.append("*" + (one(given.vararg) if given.vararg else ""))
    parts += map(one, given.kwonlyargs, given.kw_defaults)
    if given.kwarg:
        parts.append(f"**{one(given.kwarg)}")
    returns = "" if _code(node.returns) == "None" else f" -> {_code(node.returns)}"
    line = f"{name}({', '.join(parts)}){returns}"
    if len(line) <= WIDTH:
        return line
    return "".join([f"{name}(\n", *(f"    {part},\n" for part in parts), f"){returns}"])


def _code(annotation: ast.expr | None) -> str:
    if isinstance(annotation, ast.Constant):
        return str(annotation.value)
    return ast.unparse(annotation) if annotation else "None"


def _docstring(node: ast.ClassDef | ast.FunctionDef) -> str:
    """An `Args:` section becomes a list."""
    text = (ast.get_docstring(node) or "").replace("\nArgs:\n", "\n")
    return re.sub(r"^    (\w+):", r"- `\1`:", text, flags=re.MULTILINE)


def commands_page() -> Iterator[str]:
    yield f"# Commands\n\n{NOTICE}"
    yield (
        "`signtext COMMAND --help` prints the same options. Results go to stdout, and everything "
        "else goes to\nstderr. The exit status is 1 if any of the work failed, and 2 if the "
        "command itself is wrong."
    )
    group: Any = typer.main.get_command(app)
    for name, command in group.commands.items():
        types = get_type_hints(command.callback)
        shown = [each for each in command.params if not each.hidden]
        yield f"## {name}"
        yield command.help
        rows = [(_usage(each, types[each.name]), _help(each), _default(each)) for each in shown]
        yield _table(("Argument or option", "Meaning", "Default"), rows)


def _usage(parameter: Any, annotation: Any) -> str:
    if not isinstance(parameter, TyperOption):
        return f"`{parameter.metavar or parameter.name.upper()}`"
    names = ", ".join([*parameter.opts, *parameter.secondary_opts])
    if parameter.is_flag:
        return f"`{names}`"
    return f"`{names} {parameter.metavar or _placeholder(annotation)}`"


def _placeholder(annotation: Any) -> str:
    if isinstance(annotation, type) and issubclass(annotation, Enum):
        return "|".join(member.value for member in annotation)
    if inner := get_args(annotation):
        return "|".join(inner) if isinstance(inner[0], str) else _placeholder(inner[0])
    return {Path: "PATH", int: "N", float: "NUMBER"}.get(annotation, "TEXT")


def _help(parameter: Any) -> str:
    """Options become code, unless they are in code already."""
    pattern = r"`([^`]*)`|(?<![\w-])(--[a-z][\w-]*)"
    return re.sub(pattern, r"`\1\2`", parameter.help or "")


def _default(parameter: Any) -> str:
    if parameter.required:
        return "required"
    if isinstance(parameter.show_default, str):
        return parameter.show_default
    if (default := parameter.default) is None or default is False:
        return ""
    return "on" if default is True else f"`{getattr(default, 'value', default)}`"


def _table(header: tuple[str, ...], rows: list[tuple[str, str, str]]) -> str:
    def line(cells: tuple[str, ...]) -> str:
        escaped = (" ".join(cell.split()).replace("|", "\\|") for cell in cells)
        return f"| {' | '.join(escaped)} |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])


def pages() -> dict[Path, str]:
    parts = {"api.md": api_page(), "commands.md": commands_page()}
    return {
        REFERENCE / name: "\n\n".join(filter(None, each)) + "\n" for name, each in parts.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8", newline="\n")
