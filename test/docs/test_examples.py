"""Runs each page's blocks as printed, in order, against a new cluster. `-s` shows their output."""

import json
import tomllib
from contextlib import closing

import pytest
from not_run import NOT_RUN
from pages import PAGES, RUNNABLE, Block
from reach import reasons_not_to_run
from reader import Reader
from shell_commands import commands_in

from harness import ROOT

BLOCKS = [block for page in PAGES for block in page.blocks]
PARSERS = {"json": json.loads, "toml": tomllib.loads}
SHOWN_ONLY = ("", "text", "cpp", "meson", "cmake", "ini", "yaml")
SPARK_PAGE = "docs/guides/spark.md"


def blocks_to_run(page):
    runnable = [block for block in page.blocks if block.language in RUNNABLE]
    return [block for block in runnable if not any(entry.names(block) for entry in NOT_RUN)]


def starts_its_cluster(blocks):
    shell = "".join(block.code for block in blocks if block.language == "sh")
    lines = [command.words for command in commands_in(shell)]
    first = next((words for words in lines if words[:1] in (["hh"], ["scripts/hh"])), [])
    return first[1:2] == ["up"]


@pytest.fixture
def reader(tmp_path):
    with closing(Reader(tmp_path)) as new:
        yield new


@pytest.mark.parametrize("page", list(filter(blocks_to_run, PAGES)), ids=str)
def test_a_page_runs(page, reader):
    blocks = blocks_to_run(page)
    if not starts_its_cluster(blocks):
        reader.cluster.run("up")
    for block in blocks:
        reader.paste(block, sql_in_spark=page.name == SPARK_PAGE)


@pytest.mark.parametrize("entry", NOT_RUN, ids=lambda entry: f"{entry.page} {entry.text}")
def test_a_listed_block_exists(entry):
    assert len([b for b in BLOCKS if b.language in RUNNABLE and entry.names(b)]) == 1
    assert entry.reason
    if entry.run_by:
        file, _, function = entry.run_by.partition("::")
        assert f"def {function or 'test_'}" in (ROOT / file).read_text()


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_no_example_hides_in_another_language(page):
    assert "```" not in page.prose, "a fence is not closed"
    for block in page.blocks:
        if block.language in PARSERS:
            PARSERS[block.language](block.code)
        elif block.language not in RUNNABLE:
            assert block.language in SHOWN_ONLY, f"{block}: use one of {RUNNABLE}"
            starts = ("$ ", "hh ", "scripts/", "curl ", "pip ", "import ", "SELECT ")
            assert not block.code.startswith(starts), f"{block}: name its language"


@pytest.mark.parametrize(
    ("language", "code", "output"),
    [
        ("sh", "cat missing.csv\necho on", "No such file"),
        ("sh", "hh nonsense | cat", "is not a command"),
        ("sh", 'echo "$unset"', "unbound variable"),
        ("python", "assert 1 + 1 == 3", "AssertionError"),
        ("sh", "scripts/test", "list it in not_run.py"),
    ],
)
def test_a_broken_block_fails(reader, language, code, output):
    with pytest.raises(AssertionError, match=output):
        reader.paste(Block("sample", 1, language, code))


@pytest.mark.parametrize(
    ("language", "code", "reason"),
    [
        ("sh", "HH_URL=https://db1:7421 hh status", "it names the address https://db1:7421"),
        ("sh", "hh replicate --to dr1:7421", "it names the address dr1:7421"),
        ("python", "hippos.connect('https://db1')", "it names the address https://db1"),
        ("sh", "curl example.com", "curl does not take its URL from the cluster"),
        ("sh", 'echo "$(systemctl status)"', "it runs systemctl"),
        ("sh", "hh ls # a comment\npython -m pip install .", "it runs a Python module"),
        ("sh", "hh spark-conf > /etc/spark.conf", "it uses /etc/spark.conf"),
        ("sh", "export HH_HOME=~/other", "it uses HH_HOME=~/other"),
    ],
)
def test_a_block_that_reaches_outside_is_noticed(language, code, reason):
    assert reasons_not_to_run(Block("sample", 1, language, code)) == [reason]
