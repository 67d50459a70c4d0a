"""Fetches the notebooks, serves them until it is stopped or idle, and stores what is left."""

import asyncio
import json
import os
import sys
from datetime import UTC, datetime
from typing import Any

from jupyterlab.labapp import LabApp
from traitlets.config import Config

import hippos
from hippos.jobs.lab.contents import ProjectContents
from hippos.jobs.lab.mirror import Mirror, NotAsAsked
from hippos.jobs.notebook import IDLE_STATUS, SETTINGS_VARIABLE, SOCKET
from hippos.jobs.work import HOME, WORK
from hippos.nodes import Json

IDLE_CHECK_S = 1
# Another port of the same host counts as the same site, but not as the same origin.
HEADERS = {
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
}


def _config(settings: Json) -> Any:
    server = {
        "sock": str(SOCKET),
        "base_url": settings["base_path"],
        "root_dir": str(WORK),
        "contents_manager_class": ProjectContents,
        "allow_remote_access": True,
        "allow_unauthenticated_access": True,  # Only the login page, its styles and the version.
        "open_browser": False,
        "log_level": "WARN",
        "tornado_settings": {"headers": HEADERS},
        # It would run language servers that it finds among the files.
        "jpserver_extensions": {"jupyter_lsp": False},
    }
    cookies = {"samesite": "Strict"} | ({"secure": True} if settings["has_tls"] else {})
    return Config(
        ServerApp=server,
        IdentityProvider={"token": settings["secret"], "cookie_options": cookies},
        # Not ports, which other jobs could reach under job-network = host.
        KernelManager={"transport": "ipc", "shutdown_wait_time": 2.0},
        FileContentsManager={"delete_to_trash": False, "always_delete_dir": True},
        LabApp={
            "extension_manager": "readonly",
            "news_url": None,
            "check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
        },
    )


async def _stop_when_idle(server: Any, idle_s: float) -> None:
    last_busy = datetime.now(UTC)
    while True:
        await asyncio.sleep(IDLE_CHECK_S)
        now = datetime.now(UTC)
        if any(each["execution_state"] == "busy" for each in server.kernel_manager.list_kernels()):
            last_busy = now
        if 0 < idle_s < (now - max(last_busy, server.web_app.last_activity())).total_seconds():
            print(f"stopping, after {idle_s:g} s without use")
            server.stop()
            return


def _store_the_rest(mirror: Mirror) -> bool:
    is_whole = True
    for name in mirror.changed_here():
        try:
            mirror.push(name)
        except NotAsAsked as outcome:
            print(outcome)
        except (hippos.Error, OSError) as error:
            print(f"{name} is not saved in the project: {error}")
            is_whole = False
    return is_whole


def main() -> int:
    settings = json.loads(os.environ.pop(SETTINGS_VARIABLE))
    mirror = ProjectContents.mirror = Mirror(hippos.connect().files, WORK, settings["user"])
    for name in mirror.changed_there():
        mirror.pull(name)
    os.chdir(HOME)
    server = LabApp.initialize_server(config=_config(settings))
    loop = server.io_loop.asyncio_loop
    idleness = loop.create_task(_stop_when_idle(server, settings["idle_s"]))
    syncing = loop.create_task(server.contents_manager.keep_in_step())
    syncing.add_done_callback(lambda _: server.stop())  # It ends only by a fault, which is logged.
    server.start()
    if not _store_the_rest(mirror) or syncing.done():
        return 1
    return IDLE_STATUS if idleness.done() else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except hippos.Error as error:
        sys.exit(f"cannot fetch the project's notebooks: {error}")
