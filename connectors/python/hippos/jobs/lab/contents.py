"""Jupyter's files, each change of which is in the project before the browser hears of success."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from jupyter_server.services.contents.largefilemanager import AsyncLargeFileManager
from tornado.web import HTTPError

from hippos import Error
from hippos.errors import Refused
from hippos.jobs.lab.mirror import Mirror, NotAsAsked

SYNC_INTERVAL_S = 2
RETRY_S = 30  # For a file that was refused, as over the quota.
LAST_CHUNK = -1  # Of an upload in pieces.

Model = dict[str, Any]


class ProjectContents(AsyncLargeFileManager):  # type: ignore[misc]
    mirror: Mirror

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._turn = asyncio.Lock()  # So that the mirror never sees half a save.
        self._retry_at: dict[str, float] = {}

    async def get(self, path: str, content: bool = True, *more: Any, **options: Any) -> Any:
        if content:
            self.mirror.note_opened(path.strip("/"))
        return await super().get(path, content, *more, **options)

    async def save(self, model: Model, path: str = "") -> Any:
        async with self._turn:
            saved = await super().save(model, path)
            if model.get("chunk", LAST_CHUNK) == LAST_CHUNK:
                await self._push([path.strip("/")])
                self.mirror.note_opened(path.strip("/"))
        return saved

    async def delete_file(self, path: str) -> None:
        async with self._turn:
            await super().delete_file(path)
            await self._push(self._changed_in(path))

    async def rename_file(self, old_path: str, new_path: str) -> None:
        async with self._turn:
            await super().rename_file(old_path, new_path)
            try:
                await self._push(self._changed_in(new_path))
            except HTTPError:  # Or the old name would be removed, with nothing in its place.
                if await self.file_exists(new_path) or await self.dir_exists(new_path):
                    await super().rename_file(new_path, old_path)
                raise
            self.mirror.note_renamed(old_path.strip("/"), new_path.strip("/"))
            await self._push(self._changed_in(old_path))

    def _changed_in(self, path: str) -> list[str]:
        folder = path.strip("/") + "/"
        return [name for name in self.mirror.changed_here() if f"{name}/".startswith(folder)]

    async def _push(self, names: list[str]) -> None:
        for name in names:
            try:
                await asyncio.to_thread(self.mirror.push, name)
            except NotAsAsked as outcome:
                raise HTTPError(409, str(outcome)) from None
            except Error as error:
                status = 403 if isinstance(error, Refused) else 503
                raise HTTPError(status, f"{name} is not saved in the project: {error}") from None

    async def _try(self, step: Callable[[str], None], name: str) -> None:
        if time.monotonic() < self._retry_at.get(name, 0):
            return
        try:
            async with self._turn:
                await asyncio.to_thread(step, name)
        except NotAsAsked as outcome:
            self.log.warning("%s", outcome)
        except (Refused, OSError) as error:
            self.log.warning("%s differs from the project's: %s", name, error)
            self._retry_at[name] = time.monotonic() + RETRY_S

    async def keep_in_step(self) -> None:
        """For what kernels, terminals and other members write."""
        last_failure = ""
        while True:
            await asyncio.sleep(SYNC_INTERVAL_S)
            try:
                for name in await asyncio.to_thread(self.mirror.changed_here):
                    if not self.mirror.is_being_written(name):
                        await self._try(self.mirror.push, name)
                for name in await asyncio.to_thread(self.mirror.changed_there):
                    await self._try(self.mirror.pull, name)
            except (Error, OSError) as error:
                if str(error) != last_failure:
                    self.log.warning("cannot reach the project's files: %s", error)
                last_failure = str(error)
