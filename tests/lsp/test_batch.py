"""Commands that reach past the workspace."""

import shutil

import pytest
from pygls.exceptions import JsonRpcException

from support.repo import Repo

pytestmark = pytest.mark.slow


async def test_one_question_and_one_undo_for_all_below_a_folder(repo, phase, editor, tmp_path):
    blog = Repo.create(tmp_path / "blog")
    draft, typed_in, spared = (
        blog.worktree(name, phase=3, merged="squash") for name in ("draft", "b", "keep")
    )
    user = await editor(repo, settings={"protect": ["keep"]})
    user.open(typed_in.path / "b.txt")
    user.type(typed_in.path / "b.txt", "unsaved ")
    trees = (phase[0], draft, typed_in, spared)

    result = await user.run("cleanup", under=tmp_path.as_uri())

    assert [each["repository"] for each in result["repositories"]] == [str(blog.path), str(repo.path)]
    assert (len(user.questions), [tree.path.exists() for tree in trees]) == (1, [False, False, True, True])
    await user.run("undo", under=str(tmp_path))
    assert all(tree.path.exists() for tree in trees)
    for refused in ({"under": "src"}, {"under": str(tmp_path), "task": "TASK-1"}):
        with pytest.raises(JsonRpcException, match="under"):
            await user.run("cleanup", **refused)


async def test_it_needs_no_repository_in_the_workspace(home, editor):
    gone = Repo.create(home / "src/gone")
    stray = gone.worktree("idea").path
    shutil.rmtree(gone.path)
    user = await editor(home, wait=False)

    assert str(stray) in [item["path"] for item in (await user.run("status", everywhere=True))["strays"]]
    await user.run("archive", ids=[stray.as_uri()])
    assert not stray.exists()
    await user.run("undo", everywhere=True)
    assert stray.exists()
