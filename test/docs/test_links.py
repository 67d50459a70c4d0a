"""Relative links lead somewhere, and the README and the index lead to every page."""

import re

import pytest
from pages import PAGES, Page, read_page

from harness import ROOT


def broken_links(page):
    broken = []
    for link in page.links:
        if re.match(r"\w+:", link):
            continue
        path, _, anchor = link.partition("#")
        target = ((ROOT / page.name).parent / path).resolve()
        found = target.is_relative_to(ROOT) and target.exists()
        if not found or (anchor and anchor not in (read_page(target) if path else page).anchors):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_links_resolve(page):
    assert broken_links(page) == []


def test_a_broken_link_is_noticed():
    good = ["#hh-fsck---repair", "#hh-fsck---repair-1", "sql.md#the-prompt", "../../README.md"]
    bad = ["#hh-fsck", "#comment", "sql.md#prompt", "README.md"]
    text = "# hh fsck [--repair]\n" * 2 + "```sh\n# comment\n```\n"
    text += " ".join(f"[`a`\nlink]({link})" for link in good + bad)
    assert broken_links(Page("docs/guides/sample.md", text)) == bad


@pytest.mark.parametrize("index", ["README.md", "docs/README.md"])
def test_an_index_lists_every_page(index):
    path = ROOT / index
    listed = {path.parent / link.partition("#")[0] for link in read_page(path).links}
    assert set(ROOT.glob("docs/**/*.md")) - listed - {path} == set()
