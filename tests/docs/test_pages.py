"""What the pages point at is there, and what they list is complete."""

import re
import runpy
import tomllib

import pytest

import signtext
from signtext.training.settings import Recipe

from .manual import FENCE, PAGES, ROOT, blocks, text_of

PROJECT = tomllib.loads(text_of("pyproject.toml"))


def prose(page):
    return FENCE.sub("", text_of(page))


def anchors(page):
    """As GitHub makes them of headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield ((ROOT / page).parent / name).resolve() if name else ROOT / page, anchor


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md"])
def test_links_lead_to_a_file_and_a_heading_in_it(page):
    broken = [
        f"{path.name}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert not broken


def test_the_readme_leads_to_every_page():
    assert not {ROOT / page for page in PAGES[1:]} - {path for path, _ in links("README.md")}


@pytest.mark.parametrize("page", PAGES)
def test_the_scripts_and_tests_that_a_page_names_exist(page):
    named = re.findall(r"\b(?:benchmarks|examples|tests)/[\w/.-]*\w", text_of(page))
    assert not [name for name in named if not (ROOT / name).exists()]


@pytest.mark.parametrize("page", PAGES)
def test_no_command_stands_in_a_block_that_is_not_run(page):
    unrun = [block.code for block in blocks(page) if block.language != "sh"]
    unrun += [block.printed or "" for block in blocks(page)]
    assert not re.findall(r"^(?:\$ )?signtext .*", "\n".join(unrun), re.MULTILINE)


@pytest.mark.parametrize("page", ["docs/reference/architecture.md", "docs/guides/contributing.md"])
def test_the_source_files_that_a_page_names_exist(page):
    named = re.findall(r"`(?!tests/|docs/)(\w+/[\w/]+\.py)`", prose(page))
    assert named and not [name for name in named if not (ROOT / "src/signtext" / name).exists()]


def test_the_architecture_lists_the_packages_in_the_order_that_is_enforced():
    [contract, *_] = PROJECT["tool"]["importlinter"]["contracts"]
    table = prose("docs/reference/architecture.md").split("## Packages")[1].split("\n## ")[0]
    assert re.findall(r"^\| `(\w+)` \|", table, re.MULTILINE) == contract["layers"]


def test_every_extra_is_described():
    listed = re.findall(r"^\| `(\w+)` \|", text_of("docs/guides/installing.md"), re.MULTILINE)
    assert set(listed) == set(PROJECT["project"]["optional-dependencies"])


def test_every_key_of_a_recipe_is_described():
    def keys(settings):
        for key, value in settings.items():
            yield from keys(value) if isinstance(value, dict) else [key]

    cells = re.findall(r"^\| (`.*?) \|", text_of("docs/reference/recipes.md"), re.MULTILINE)
    assert not set(keys(Recipe().model_dump())) - set(re.findall(r"\w+", " ".join(cells)))


@pytest.mark.slow
def test_the_generated_pages_are_current():
    pages = runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]()
    stale = [path.name for path, text in pages.items() if path.read_text("utf-8") != text]
    assert not stale, "run `python docs/generate.py`"


def test_the_api_reference_has_every_public_name():
    page = text_of("docs/reference/api.md")
    assert not [name for name in signtext.__all__ if f"`signtext.{name}`" not in page]
