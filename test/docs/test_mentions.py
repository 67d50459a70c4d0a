"""What a page names exists: in prose and tables, and in blocks whether they are run or not."""

import pytest
from mentions import missing_from_page
from pages import PAGES, Page


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_what_a_page_names_exists(page):
    assert missing_from_page(page) == []


@pytest.mark.parametrize(
    ("text", "missing"),
    [
        ("`hh publsh sales`", "publsh"),
        ("`scripts/hh node restart NAME`", "restart"),
        ("| `hh alter TABLE [--no-sort \\| --unsorted]` |", "--unsorted"),
        ("`hh scan --overwrite`", "--overwrite"),
        ("`hh sql --where EXPR`", "--where"),
        ("`--shard-on a,b`", "--shard-on"),
        ("## hh scan TABLE\n| `--limit N`, `--rejects FILE` | |", "--rejects"),
        ("```sh\nA=$(hh user add ana --root) hh ls  # --any\n```", "--root"),
        ("1. x\n\n   ```sh\n   hh-actor-node \\\n     --rebuild\n   ```", "--rebuild"),
        ("`scripts/deploy`", "scripts/deploy"),
        ("`scripts/test examples`", "examples"),
        ("`scripts/test unit ring rings`", "rings"),
        ("`scripts/test cluster -k 'chaos or havoc'`", "havoc"),
        ("`scripts/test python -k chaos`", "chaos"),
        ("`.venv/bin/python -m pytest test/console -k havoc`", "havoc"),
        ("`scripts/bench lookups speed --json`", "speed"),
        ("`scripts/build programs everything`", "everything"),
        ("`scripts/sanitize memory`", "memory"),
        ("`runtime/model/ring/rung.cpp`", "runtime/model/ring/rung.cpp"),
        ("`rooter.js`", "rooter.js"),
        ("`build/test/rung_test`", "build/test/rung_test"),
        ("`HH_URLS`", "HH_URLS"),
        ("`pip install '.[spark,flink]'`", "flink"),
    ],
)
def test_a_wrong_name_is_noticed(text, missing):
    assert missing_from_page(Page("sample", f"# Sample\n{text}\n")) == [missing]
