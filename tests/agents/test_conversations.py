"""`show` says what the agent was asked, how it ended, and how to resume it."""

import json
import os
import shlex

import pytest

from support import apps
from support.agent import agent_of
from support.apps import merged_worktree, prompt, transcript

ASKED, ENDED = "Round VAT for each line,\nand not on the total", "Done. Two tests still fail."


def reply(content, model="a-model"):
    return {"type": "assistant", "message": {"role": "assistant", "model": model, "content": content}}


def claude_session(tree, asked=ASKED, **options):
    return transcript(
        tree.path,
        prompt(tree.path, "Caveat: not the user's") | {"isMeta": True},
        prompt(tree.path, "<command-name>/model</command-name>"),
        prompt(tree.path, [{"type": "text", "text": asked}]),
        reply("Let me look."),
        prompt(tree.path, "Go on"),
        reply([{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": ENDED}]),
        reply([{"type": "tool_use", "input": {"text": "no words"}}]),
        prompt(tree.path, [{"type": "tool_result", "content": "output " * 30_000}]),
        reply("No response requested.", "<synthetic>"),
        **options,
    )


def codex_thread(home, tree, *payloads, **columns):
    lines = (
        {"type": "response_item" if "role" in each else "event_msg", "payload": each} for each in payloads
    )
    file = apps.write(home / ".codex/sessions/rollout-1.jsonl", *lines)
    row = {"id": "019f-1", "cwd": str(tree.path), "title": "VAT", "rollout_path": str(file), "updated_at": 20}
    older, elsewhere = {"id": "0", "updated_at": 10}, {"id": "2", "cwd": "/other", "updated_at": 30}
    apps.database(home / apps.CODEX_DB, threads=[row | each | columns for each in (older, {}, elsewhere)])
    return file


def shown(repo, name):
    found = repo.run("show", getattr(name, "path", name), "--json").json["conversation"]
    return found and (found["app"], found["first_prompt"], found["last_words"], found["resume"])


def resume(tree, command):
    return f"cd {shlex.quote(str(tree.path))} && {command}"


@pytest.mark.needs("sh")
def test_claude_codes_latest_session(repo):
    tree = merged_worktree(repo, "claude-code")
    assert shown(repo, tree) is None
    os.utime(claude_session(tree, "An older one", name="older"), (1, 1))
    claude_session(tree)
    transcript(tree.path, {"type": "mode"}, name="never-used")

    expected = ("Claude Code", ASKED, ENDED, resume(tree, "claude --resume 5b1e"))
    assert shown(repo, tree) == shown(repo, tree.branch) == expected
    out = repo.run("show", tree.path).out
    assert " ".join(ASKED.split()) in out and ENDED in out and expected[3] in out
    assert shown(repo, repo.path) is None


def test_a_subagent_cannot_be_resumed(repo):
    tree = repo.worktree("w", "worktree-agent-a1b2c3", at=repo.path / ".claude/worktrees/agent-a1b2c3")
    asked = prompt(tree.path, ASKED) | {"isSidechain": True}
    transcript(repo.path, asked, reply(ENDED), name="5b1e/subagents/agent-a1b2c3")
    assert shown(repo, tree) == ("Claude Code", ASKED, ENDED, None)


@pytest.mark.needs("sh")
@pytest.mark.parametrize("form", ["events", "items", "compressed"])
def test_codexs_latest_thread(repo, home, form):
    tree = merged_worktree(repo, "codex")
    added = {"type": "message", "role": "user", "content": [{"text": "# AGENTS.md instructions"}]}
    said = [("user", ASKED), ("agent", "Looking."), ("user", "Go on"), ("agent", ENDED)]
    if form == "events":
        payloads = [{"type": f"{who}_message", "message": text} for who, text in said]
    else:
        items = ({"type": f"{who.title()}Message", "content": [{"text": text}]} for who, text in said)
        payloads = [{"type": "item_completed", "item": item} for item in items]
    file = codex_thread(home, tree, added, *payloads, first_user_message="From the database")
    expected = (ASKED, ENDED)
    if form == "compressed":
        file.rename(f"{file}.zst")
        expected = ("From the database", "")

    assert shown(repo, tree) == ("Codex", *expected, resume(tree, "codex resume 019f-1"))


def test_a_transcripts_text_stays_text_and_its_name_is_no_option(repo):
    tree = merged_worktree(repo, "claude-code")
    file = claude_session(tree, "\x1b[2J\u202e" + "long " * 9000, name="--dangerously-skip-permissions")
    file.write_bytes(file.read_bytes() + b'[]\n{"type": "assistant", "message": 3}\n{"type": "assis\xff')

    _, asked, ended, command = shown(repo, tree)
    assert (len(asked), ended, command) == (2000, ENDED, None)
    out = repo.run("show", tree.path).out
    assert "\x1b" not in out and "\u202e" not in out and len(out) < 5000


@pytest.mark.slow
async def test_another_agent_is_not_told(repo):
    tree = merged_worktree(repo, "claude-code")
    file = claude_session(tree)
    file.write_text(file.read_text() + json.dumps({"type": "ai-title", "aiTitle": "VAT"}))
    async with agent_of(repo) as agent:
        told = json.dumps(await agent("show", item=str(tree.path)))
    assert "VAT" in told and not any(text in told for text in ("Round VAT", ENDED, "--resume"))
