"""The build's checks: that includes point one way, and that no co_await is miscompiled."""

import json
import subprocess
import sys

import pytest

from harness import ROOT


@pytest.fixture(scope="module")
def layers():
    """As the build gives them to the check."""
    targets = json.loads((ROOT / "build/meson-info/intro-targets.json").read_text())
    [target] = [target for target in targets if target["name"] == "layers"]
    command = target["target_sources"][0]["compiler"]
    return command[command.index("include/hippos") :]


def check(root, layers, source, header, code=""):
    (root / source).parent.mkdir(parents=True)
    (root / source).write_text(f"// A comment.\n#include {header}\n{code}")
    command = [sys.executable, ROOT / "scripts/layers.py", root, root / "stamp", root / "deps"]
    return subprocess.run([*command, *layers], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("source", "header", "reason"),
    [
        (
            "runtime/base/a.hpp",
            '"runtime/model/types/type.hpp"',
            "runtime/model/types is not below it",
        ),
        ("runtime/engine/repair/a.cpp", '"actors/actor.hpp"', "actors is not below it"),
        ("actors/transport/a.cpp", "<apps/node/api/api.hpp>", "apps/node is not below it"),
        ("apps/hh/a.cpp", '"apps/node/api/api.hpp"', "apps/node is not below it"),
        ("apps/node/a.cpp", '"apps/hh/flags.hpp"', "apps/hh is not below it"),
        ("include/hippos/a.hpp", '"runtime/base/ids.hpp"', "runtime/base is not below it"),
        ("runtime/net/wire/a.cpp", "<caf/actor.hpp>", "only actors may include"),
        ("runtime/meta/catalog/a.cpp", "<zookeeper/zookeeper.h>", "only runtime/net/zookeeper may"),
        ("runtime/base/a.cpp", '"../types/type.hpp"', "is in no layer"),
        ("runtime/base/a.cpp", '"test/support/lone_node.hpp"', "is in no layer"),
        ("runtime/unlisted/a.cpp", "<string>", "its folder is in no layer"),
    ],
)
def test_a_wrong_include_fails(tmp_path, layers, source, header, reason):
    result = check(tmp_path, layers, source, header)
    assert result.returncode == 1
    assert result.stderr.startswith(source)
    assert reason in result.stderr
    assert not (tmp_path / "stamp").exists()


@pytest.mark.parametrize(
    "header", ['"runtime/base/ids.hpp"', '"hippos/error.hpp"', "<caf/all.hpp>"]
)
def test_a_right_one_passes(tmp_path, layers, header):
    assert check(tmp_path, layers, "actors/a.cpp", header).returncode == 0
    assert str(tmp_path / "actors/a.cpp") in (tmp_path / "deps").read_text()


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("co_await f([name] { return name; });", "captures by value"),
        ("co_await f(a, [&, name = g()](int) {});", "captures by value"),
        ("x = co_await actor.ask(Request{name});", "braces"),
        ("co_await f(g({1, 2}));", "braces"),
        ("co_await f(a ? b : c);", "?: operator"),
        ("co_await f(a[0], [&](auto out) { g(T{a ? b : c}); }, [this] {});", None),
        ("x = co_await f(\"{}?\", '{') ? T{} : U{};  // co_await f({})", None),
        ("if (co_await f(1'000)) {}", None),
    ],
)
def test_an_await_that_is_miscompiled_fails(tmp_path, layers, code, reason):
    result = check(tmp_path, layers, "actors/a.cpp", "<string>", code)
    assert result.returncode == bool(reason)
    assert not reason or (reason in result.stderr and "a.cpp:3:" in result.stderr)
