"""Each front end, spoken to in the scenarios' words.

To add one, write a class like these and list it in ADAPTERS. `perform` returns the result's JSON, or else the
code with which the front end refused, and REFUSALS says which code it should use for what. `settle` waits
for work in the background; one that cannot tell when that ends asks `is_done` about its list of the trash.
"""

import contextlib
from typing import ClassVar

import psutil
from pygls.exceptions import JsonRpcException

from front_ends.steps import Refusal
from lsp.client import FIRST, until
from support.dialogue import converse


class Terminal:
    REFUSALS: ClassVar = {Refusal.MALFORMED: 2, Refusal.IMPOSSIBLE: 2}
    _POSITIONAL = ("phase", "name", "items", "item", "operation", "subject", "file")
    _ASKING = ("cleanup", "remove", "archive", "close", "slim", "trash empty", "registry repair")

    async def open(self, repo, editor):
        self._repo = repo

    @classmethod
    def words_of(cls, step):
        words = step.use_case.split()
        for key, value in step.options.items():
            if key not in cls._POSITIONAL:
                flag = f"--{'no-' * (value is False)}{key.replace('_', '-')}"
                words += [flag] if isinstance(value, bool) else [flag, value]
        for value in (step.options[key] for key in cls._POSITIONAL if key in step.options):
            words += value if isinstance(value, list) else [value]
        return words

    @classmethod
    def approval(cls, step):
        return ["--yes"] * (step.use_case in cls._ASKING)

    async def perform(self, step):
        words = [*self.words_of(step), "--json"]
        if step.answers:
            run = converse(self._repo, *words, answers=step.answers)
        else:
            run = self._repo.run(*words, *self.approval(step))
        return run.code if "error" in run.json else run.json

    async def settle(self, is_done):
        await until(lambda: not self._background_processes())

    def _background_processes(self):
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if any(str(self._repo.path) in word for word in (process.cwd(), *process.cmdline())):
                    found.append(process)
        return found


class LanguageServer:
    REFUSALS: ClassVar = {Refusal.MALFORMED: -32602, Refusal.IMPOSSIBLE: -32803}
    _KEYS: ClassVar = {
        "items": "ids",
        "dry_run": "dryRun",
        "even_if_in_use": "evenIfInUse",
        "keep_branch": "keepBranch",
    }

    async def open(self, repo, editor):
        self._editor = await editor(repo, custom=True, answer=self._answer)

    async def perform(self, step):
        self._answers = list(step.answers)
        command = step.use_case.replace(" ", ".")
        values = {self._KEYS.get(key, key): value for key, value in step.options.items()}
        if command == "cleanup":
            command += "State" if values.pop("state", False) else "Phase" if "phase" in values else ""
        try:
            result = await self._editor.run(command, **values)
        except JsonRpcException as error:
            return error.code
        assert self._answers == [], "the server did not ask"
        return result

    async def settle(self, is_done):
        async def has_settled():
            return is_done(await self._editor.run("trash.list"))

        await until(has_settled)
        await self._editor.shut_down()

    def _answer(self, question):
        is_conflict = any(action["id"] == "resolve" for action in question["actions"])
        answer = self._answers.pop(0) if self._answers else "no" if is_conflict else "yes"
        return {"yes": FIRST, "no": None}.get(answer, {"action": answer})


ADAPTERS = (Terminal, LanguageServer)
