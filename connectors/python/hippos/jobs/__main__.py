"""Started by a node. With the argument `check`, it only tells whether it can confine a job."""

import os
import resource
import sys
import tempfile
from pathlib import Path

from hippos.jobs.namespaces import gain_privileges
from hippos.jobs.node_link import NodeLink
from hippos.jobs.order import Fault, Order, parse_order
from hippos.jobs.run import Run, in_words
from hippos.jobs.sandbox import Sandbox
from hippos.jobs.work import script_work


def _prepare() -> None:
    os.umask(0o022)  # The job's user may be another, and must read what is made for it.
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    try:
        gain_privileges()
    except OSError as error:
        raise Fault(f"{error}; let the node's user make user namespaces") from None


def _try_a_sandbox() -> None:
    with tempfile.TemporaryDirectory(prefix="hippos-check-") as folder:
        order = Order(Path(folder), Path(folder, "work"))
        work = script_work(order)
        work.command = [sys.executable, "-c", "import hippos"]
        sandbox = Sandbox(order, work)
        with os.fdopen(sandbox.output, errors="replace") as output:
            said = output.read().strip().rpartition("\n")[2]
        if sandbox.finish()[0] != 0:
            raise Fault(f"Python does not work in the sandbox: {said}")


def main() -> None:
    node = NodeLink()
    is_check = sys.argv[1:] == ["check"]
    try:
        _prepare()
        if is_check:
            _try_a_sandbox()
            node.report()
        else:
            Run(parse_order(node.read_line()), node).perform()
    except Exception as error:
        if is_check:
            node.report(fault=in_words(error))
        else:
            node.end(1, fault=in_words(error))


if __name__ == "__main__":
    main()
