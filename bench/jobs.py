"""The time from `hh job run` to the first statement of a Python job."""

import subprocess
import sys
import time
from collections.abc import Iterator

from bench.results import OURS, Result, Samples, at_most
from bench.workspace import Settings, open_workspace

PLAIN = "python, unconfined"
SCRIPT = "import time; print(time.time())"


def measure(settings: Settings) -> Iterator[Result]:
    with open_workspace() as workspace:
        script = workspace.folder / "now.py"
        script.write_text(SCRIPT)
        workspace.hh("files", "put", script, "Resources/now.py")
        workspace.hh("job", "create", "now", "--file", "Resources/now.py")

        def as_a_job() -> str:
            workspace.hh("job", "run", "now", "--wait")
            return workspace.hh("job", "logs", "now")

        def plainly() -> str:
            return subprocess.check_output([sys.executable, script], text=True)

        # No run is left out, though a node's first also checks that it can confine.
        seconds: Samples = {OURS: [], PLAIN: []}
        for _ in range(settings.runs or 15):
            for name, run in ((OURS, as_a_job), (PLAIN, plainly)):
                start = time.time()
                seconds[name].append(float(run()) - start)
    target = at_most(2, "the slowest start of a Python job", max(seconds[OURS]), " s")
    yield Result("the start of a Python job", "s", seconds, [target], baseline=PLAIN)
