"""Claude Code: `.claude/worktrees/<name>` on the branch `worktree-<name>`, locked while an agent runs."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from worktidy.agents import app_files, paths
from worktidy.agents.apps import RUNNING, App, Session, claude_desktop
from worktidy.agents.structured import first_text, value_at
from worktidy.agents.tool import Holder, Reading
from worktidy.core.model import Anchor, Checkout, Conversation, Json, StateFiles, StateRole, UnitStatus
from worktidy.system.files import fs, path_identity
from worktidy.system.processes import Lifetimes

_FOLDER = ".claude/worktrees"
_LOOP_FILE = ".claude/ralph-loop.local.md"
_LOCK = r"claude (?:agent|session) .+? \(pid ([0-9]{1,9})\b(?: start ([^)]*))?[^)]*\)"
_SUBAGENT = r"agent-[0-9a-f]{6,}"
_LONGEST_NAME = 200  # of a folder of transcripts. A longer one is cut, and gains a hash
_MOST_TRANSCRIPTS = 5
_TITLES = ("customTitle", "aiTitle")
_FALLBACK_TITLES = ("lastPrompt", "summary")
_RUNTIME_FILES = (".claude/settings.local.json", ".claude/scheduled_tasks.lock")
_FILE_MANAGERS_FILES = (".DS_Store", "*/.DS_Store", "Thumbs.db", "*/Thumbs.db")


def _home() -> Path:
    return paths.home(".claude", moved_by="CLAUDE_CONFIG_DIR")


def _lock_holder(reason: str) -> Holder | None:
    match = re.match(_LOCK, reason.strip())
    return Holder(int(match[1]), (match[2] or "").strip()) if match else None


def _read(reading: Reading) -> None:
    root, checkouts = reading.root, reading.layout.checkouts
    usual = path_identity.real(root / _FOLDER)  # it may be a link to another disk
    chosen = [path_identity.real(folder / root.name) for folder in claude_desktop.folders() if checkouts]
    for checkout in checkouts:
        desktop_name = checkout.path.name if checkout.path.parent in chosen else None
        if name := _name_of(checkout.path, root, usual) or desktop_name:
            _claim_worktree(reading, checkout, name)
    _APP.claim_loose_branches(reading, f"worktree-({_SUBAGENT})")
    if reading.layout.has_worktrees_or_branches:
        _DESKTOP.add_sessions(reading)
        _add_subagent_titles(reading)
        _APP.add_sessions(reading)
    _add_ralph_loop(reading)


def _name_of(worktree: Path, root: Path, usual: Path) -> str | None:
    """Return a worktree's path below a `.claude/worktrees`, which may lie in a subfolder or a worktree."""
    above, marker, name = worktree.as_posix().rpartition(f"/{_FOLDER}/")
    if marker and not fs.is_inside(root, Path(above + marker)):
        return name
    return worktree.relative_to(usual).as_posix() if fs.is_inside(worktree.parent, usual) else None


def _claim_worktree(reading: Reading, checkout: Checkout, name: str) -> None:
    """Claim a worktree and its branches, if a name, a lock or its history shows that Claude Code made it.

    It may have several: an agent can rename or switch its branch, and the desktop app reuses folders.
    """
    visited = [each for each in checkout.visited if _makes_branch(name, each)]
    branches = [each for each in (*visited, *_usual_branches(name)) if each in reading.layout.branches]
    if checkout.branch and any(_makes_branch(name, each) for each in checkout.branch_names):
        branches.insert(0, checkout.branch)
    if branches or visited or re.fullmatch(_SUBAGENT, name) or _lock_holder(checkout.lock_reason or ""):
        reading.claim(_APP.unit(name), checkout.path, None)
        for branch in dict.fromkeys((*branches, *checkout.created)):
            reading.claim(_APP.unit(name), None, branch)


def _usual_branches(name: str) -> tuple[str, ...]:
    return f"worktree-{name}", f"worktree-{name.replace('/', '+')}", f"claude/{name}"


def _makes_branch(name: str, branch: str) -> bool:
    return branch in _usual_branches(name) or branch.startswith("claude/")


def _add_ralph_loop(reading: Reading) -> None:
    """Add the file of Claude Code's Ralph loop, which is unrelated to the tool Ralph.

    The file names no process, and not every session can be seen, so the loop never counts as finished.
    """
    reading.sources.append(file := reading.root / _LOOP_FILE)
    if not os.path.isfile(file) or not paths.has_no_symlink(file.parent):
        return
    loop = replace(
        _APP.unit("ralph-loop"),
        label="Claude Code's Ralph loop",
        stage=UnitStatus.UNFINISHED,
        note="its loop may still be running, so it goes only when named",
        anchor=Anchor(file),
        executor_pid=next(_live_pids_in_main_checkout(reading), None),
        noun="loop",
    )
    reading.units[loop.owner] = loop
    state = StateFiles(loop.owner, "loop", _LOOP_FILE, StateRole.FOLLOWS_UNIT, (file,), loop.anchor)
    reading.state.append(state)


def _live_pids_in_main_checkout(reading: Reading) -> Iterator[int]:
    lifetimes, checkouts = Lifetimes(), {reading.root, *(each.path for each in reading.layout.checkouts)}
    for session in _running(reading):
        cwd = paths.recorded_path(session.folder, paths.home())
        around = cwd and path_identity.innermost(path_identity.real(cwd), checkouts)
        if around == reading.root and session.pid and (pid := lifetimes.find(session.pid, session.started)):
            yield pid


def _running(reading: Reading) -> Iterator[Session]:
    """Yield the sessions that say they run, in any project. After a crash, the pid is dead or reused."""
    reading.sources.append(folder := _home() / "sessions")
    for fields in map(reading.json, app_files.newest_first(folder, suffix=".json")):
        if isinstance(pid := fields.get("pid"), int):
            cwd, name = first_text(fields.get("cwd")), first_text(fields.get("name"))
            yield Session(cwd, name, state=RUNNING, pid=pid, started=str(fields.get("procStart") or ""))


def _sessions(reading: Reading) -> Iterator[Session]:
    """Yield each worktree's title from its transcripts, and then the running sessions."""
    if not reading.layout.checkouts or not os.path.isdir(_home()):
        return
    for path in (checkout.path for checkout in reading.layout.checkouts):
        titles = (_title(reading, file, path) for file in _newest_transcripts(path))
        if title := next(filter(None, titles), None):
            yield Session(str(path), title)
    for session in _running(reading):
        checkout = reading.checkout_at(session.folder)
        yield session if checkout and reading.owner_of(checkout.path) else replace(session, title="")


def _title(reading: Reading, file: Path, worktree: Path) -> str:
    """Return a transcript's title, or "" if it has none or is not about this worktree."""
    parts, is_own = app_files.read_ends(file), reading.owner_of(worktree)
    opening = app_files.json_lines(parts[:1], b'"user"')
    if not _is_about(reading, worktree, opening):
        return ""
    # A prompt serves as a title only in Claude Code's own worktrees. Elsewhere a tool may have written it.
    keys = (*_TITLES, *_FALLBACK_TITLES) if is_own else _TITLES
    lines = app_files.json_lines(parts, *(f'"{key}"'.encode() for key in keys))[::-1]
    title = first_text(*(line.get(key) for key in keys for line in lines))
    return title or (first_text(*map(_prompt, opening)) if is_own else "")


def _add_subagent_titles(reading: Reading) -> None:
    owners = {f"{each.unit}.meta.json": each for each in reading.units if re.fullmatch(_SUBAGENT, each.unit)}
    for file in _subagent_files(reading.root, owners):
        title = first_text(app_files.json_or_empty(file).get("description"))
        reading.units[owners[file.name]] = replace(reading.units[owners[file.name]], title=title)


def _conversations(reading: Reading, worktree: Path) -> Iterator[Conversation]:
    """Yield the conversations of a worktree's sessions, and then that of its subagent."""
    transcript = app_files.TranscriptFormat("Claude Code", ("claude", "--resume"), _prompt, _reply)
    for file in _newest_transcripts(worktree):
        if _is_about(reading, worktree, app_files.json_lines(app_files.read_ends(file)[:1], b'"user"')):
            yield from transcript.read(file, worktree, file.stem)
    for file in _subagent_files(reading.root, {f"{worktree.name}.jsonl"}):
        yield from transcript.read(file, worktree)


def _subagent_files(root: Path, names: Collection[str]) -> Iterator[Path]:
    """Yield the subagents' files of these names, which lie with the sessions that started them."""
    for folder in _transcript_folders(root) if names else ():
        for session in (each for each in fs.children(folder) if "." not in each.name):
            files = fs.children(os.path.join(session.path, "subagents"))
            yield from (Path(file.path) for file in files if file.name in names)


def _newest_transcripts(worktree: Path) -> Iterator[Path]:
    for folder in _transcript_folders(worktree):
        yield from app_files.newest_first(folder, "", ".jsonl", _MOST_TRANSCRIPTS)


def _transcript_folders(folder: Path) -> list[Path]:
    # JavaScript counts a character beyond the basic plane as two.
    spelled = re.sub("[\U00010000-\U0010ffff]", "--", unicodedata.normalize("NFC", str(folder)))
    name = re.sub("[^A-Za-z0-9]", "-", spelled)
    if len(name) <= _LONGEST_NAME:
        return [_home() / "projects" / name]
    return app_files.newest_first(_home() / "projects", name[:_LONGEST_NAME])


def _is_about(reading: Reading, worktree: Path, opening: list[Json]) -> bool:
    """Say whether a transcript's first lines fit this worktree. Several paths share one folder of them."""
    if opening and opening[0].get("isSidechain") is True:
        return False
    folders = {first_text(line.get("cwd")) for line in opening} - {""}
    if not folders or any(map(reading.is_root, folders)):
        return True  # a session that moves to a worktree takes its transcript along
    return any(checkout and checkout.path == worktree for checkout in map(reading.checkout_at, folders))


def _prompt(line: Json) -> str:
    is_users = line.get("type") == "user" and not (line.get("isMeta") or line.get("isCompactSummary"))
    return app_files.typed_prompt(value_at(line, "message", "content")) if is_users else ""


def _reply(line: Json) -> str:
    # Claude Code writes its own notices, such as an API error, under the model "<synthetic>".
    is_agents = line.get("type") == "assistant" and value_at(line, "message", "model") != "<synthetic>"
    return "\n".join(app_files.message_parts(value_at(line, "message", "content"))) if is_agents else ""


_APP = App(
    "claude-code",
    "Claude Code",
    makes_branch=_makes_branch,
    home_folders=claude_desktop.folders,
    sessions=_sessions,
    label="Claude Code session",
    gives_no_sign_of_life=False,
)
_DESKTOP = replace(_APP, product="Claude Desktop", sessions=claude_desktop.sessions, may_keep=True)
TOOL = replace(
    _APP.tool(),
    read=_read,
    worktree_folders=lambda root: filter(paths.has_no_symlink, [root / _FOLDER]),
    watched=(_LOOP_FILE,),
    conversations=_conversations,
    lock_holder=_lock_holder,
    litter=(*_RUNTIME_FILES, *_FILE_MANAGERS_FILES),
)
