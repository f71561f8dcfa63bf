"""What the pages point at is there."""

import re

import pytest

from .manual import FENCE, PAGES, ROOT, blocks, text_of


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
