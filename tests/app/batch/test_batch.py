"""A request for several repositories asks once, and each keeps its own trash."""

import pytest

from support import trash
from support.repo import Repo
from worktidy.app.commands.cleanup import CleanUp
from worktidy.app.commands.undo import Undo
from worktidy.app.discovery import SearchScope
from worktidy.app.flow import Answer, InScope
from worktidy.app.project import Context
from worktidy.core.model import Control
from worktidy.core.selection import AllOwned
from worktidy.present import json_output


@pytest.fixture
def repos(tmp_path):
    """Two with a branch of the same name, and so of the same id, and one with nothing to clean."""
    made = [Repo.create(tmp_path / name / "repo") for name in ("shop", "blog", "tidy")]
    for repo in made[:2]:
        repo.worktree("login", phase=3, merged="squash")
    return made


def begin(request, repos):
    return InScope(request, SearchScope(repos[0].path.parents[1])).begin(Context(), Control())


def counts(result, key):
    return {
        each["repository"].split("/")[-2]: len(each[key])
        for each in json_output.result_to_json(result)["repositories"]
    }


def test_one_question_one_result_and_one_undo(repos):
    proposal = begin(CleanUp(AllOwned()), repos)
    assert counts(proposal.preview, "removed") == {"shop": 2, "blog": 2, "tidy": 0}
    assert counts(proposal.unchanged, "removed") == {"shop": 0, "blog": 0, "tidy": 0}

    assert counts(proposal.accept(Answer()).run(Control()), "removed") == {"shop": 2, "blog": 2, "tidy": 0}

    assert [len(trash.operations(repo)) for repo in repos] == [1, 1, 0]
    assert counts(begin(Undo(), repos).run(Control()), "restored") == {"shop": 2, "blog": 2}


def test_a_repository_that_fails_stops_no_other(repos):
    trash.backdate(repos[0].write(".worktidy.toml", "protect = ["))

    result = begin(CleanUp(AllOwned()), repos).accept(Answer()).run(Control())

    assert counts(result, "removed") == {"blog": 2, "tidy": 0}
    assert [problem.path for problem in result.problems] == [repos[0].path]


def test_a_stop_spares_the_repositories_whose_turn_has_not_come(repos):
    shop, blog, _ = repos
    control = Control(cancelled=lambda: "login" not in blog.branches())

    result = begin(CleanUp(AllOwned()), repos).accept(Answer()).run(control)

    assert counts(result, "removed") == {"blog": 2, "shop": 0, "tidy": 0}
    assert json_output.result_to_json(result)["cancelled"] is True
    assert (result.cancelled, result.by_repository[shop.path].cancelled) == (True, True)
