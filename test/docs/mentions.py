"""Finds the commands, flags, files and variables that a page names but the checkout lacks."""

import re
from pathlib import Path

import checkout
from pages import code_spans
from shell_commands import commands_in

from harness import ROOT

PLACEHOLDER = re.compile(r"[A-Z_]+(\.\.\.)?|\.\.\.|…|\$.*|\d+")
FLAG = re.compile(r"--?[a-z][\w-]*")
SOURCE_SUFFIXES = (".cpp", ".hpp", ".capnp", ".java", ".js", ".py", ".md", ".service")
# Spark's and pip's.
OTHERS_FLAGS = {"--conf", "--properties-file", "--config-settings"}


def flags_in(words):
    return [match[0] for word in words if (match := FLAG.match(word))]


def real(words):
    return [word for word in words if not PLACEHOLDER.fullmatch(word)]


def split_hh(arguments):
    """Gives the subcommands that exist, and the words after them."""
    words = arguments[2:] if arguments[:1] == ["--project"] else arguments
    path = []
    while words and words[0] in checkout.hh_subcommands(*path):
        path, words = [*path, words[0]], words[1:]
    return path, words


def missing_from_hh(arguments):
    path, words = split_hh(arguments)
    if checkout.hh_subcommands(*path) and real(words[:1]) and not flags_in(words[:1]):
        return words[:1]
    return [flag for flag in flags_in(words) if flag not in checkout.hh_flags(*path)]


def missing_tests(folder, arguments):
    expression = arguments[arguments.index("-k") + 1 :][:1] if "-k" in arguments else []
    wanted = real(re.findall(r"[\w.]+", "".join(expression)))
    names = " ".join([*checkout.names_of_tests(folder), "and or not"])
    return [word for word in wanted if word not in names]


def missing_from_script(script, arguments):
    words = real(arguments)
    match script, words:
        case "scripts/test", ["unit", *suites]:
            known = checkout.unit_suites()
            return [suite for suite in suites if suite not in known]
        case "scripts/test", ["help"]:  # It prints the parts.
            return []
        case "scripts/test", [part, *_]:
            known = part in checkout.words_of_script(script) and (ROOT / "test" / part).is_dir()
            return missing_tests(f"test/{part}", arguments) if known else [part]
        case "scripts/build", _:
            known = checkout.build_targets()
        case "scripts/build-release", _:
            known = {path.name for path in (ROOT / "test/compatibility/releases").iterdir()}
        case "scripts/bench", _:
            known = checkout.measures() | set(flags_in(checkout.words_of_script(script)))
        case "scripts/lint", _:
            known = checkout.words_of_script(script) | {w for w in words if (ROOT / w).is_dir()}
        case _:
            known = checkout.words_of_script(script)
    return [word for word in words if word not in known]


def missing_from_command(words):
    program, *arguments = words[1:] if words[0] == "sudo" and words[1:] else words
    name = Path(program).name
    if name == "hh":
        return missing_from_hh(arguments)
    if name == "hh-actor-node":
        return [flag for flag in flags_in(arguments) if flag not in checkout.node_flags()]
    if "pytest" in (name, *arguments):
        return missing_tests(next((w for w in arguments if w.startswith("test/")), "test"), words)
    if program.startswith("scripts/") and program != "scripts/python":
        return missing_from_script(program, arguments)
    return []


def is_missing_file(word):
    """Only a path into the checkout, or a source file's bare name, is taken for a file."""
    path = word.removeprefix("$PWD/").partition("::")[0]
    if not re.fullmatch(r"[\w.*/-]+", path) or re.search(r"(^|/)[A-Z]+(/|\.[a-z]+$|$)", path):
        return False
    top, _, rest = path.partition("/")
    if top == "build" and rest:
        targets = checkout.build_targets()
        return not any(f"{target}/".startswith(rest.rstrip("/") + "/") for target in targets)
    files = checkout.source_files()
    if rest and any(file.parts[0] == top for file in files):
        return not any(ROOT.glob(path)) and path not in checkout.build_targets()
    if path.endswith(SOURCE_SUFFIXES) and not path.startswith((".", "/")):
        return not any(file.match(path) for file in files)
    return False


def missing_from_shell(text):
    missing = []
    for command in commands_in(text):
        missing += missing_from_command(command.words) if command.words else []
        missing += filter(is_missing_file, command.words + command.others)
    return missing


def missing_from_section(heading, prose):
    """A table's flags must be those of the command in the heading; other flags, any program's."""
    missing = []
    for span in [heading, *code_spans(prose)]:
        missing += missing_from_shell(re.sub(r"[\[\]]|\\\|", " ", span))
        if span.startswith("--"):
            known = checkout.hh_flags() | checkout.node_flags() | OTHERS_FLAGS
            missing += [flag for flag in flags_in(span.split()) if flag not in known]
    if heading.startswith("hh "):
        command, _ = split_hh(heading.split()[1:])
        for span in code_spans(" ".join(re.findall(r"(?m)^\| (`--.*?) \|", prose))):
            missing += missing_from_hh([*command, *span.split()])
    return missing


def missing_from_page(page):
    missing = [name for section in page.sections for name in missing_from_section(*section)]
    for block in page.blocks:
        missing += missing_from_shell(block.code) if block.language == "sh" else []
    missing += set(re.findall(r"\bHH_\w+", page.text)) - checkout.variables()
    for extras in re.findall(r"(?:\.|hungry-hippos)\[([a-z][a-z,]*)\]", page.text):
        missing += set(extras.split(",")) - checkout.extras()
    return sorted(set(missing))
