"""A repository is refused if its reflogs are not where worktidy reads them."""

import pytest


def set_storage(repo, value):
    repo.git("config", "core.repositoryFormatVersion", "1")
    repo.git("config", "extensions.refStorage", value)


@pytest.mark.parametrize("kind", ["files", "reftable", "database"])
def test_refs_outside_the_git_folder_are_refused(repo, tmp_path, kind):
    tree = repo.worktree("done", merged="squash")
    (tmp_path / "store/refs").mkdir(parents=True)
    set_storage(repo, f"{kind}://{tmp_path / 'store'}")
    for folder in (repo.path, tree.path):
        run = repo.run("remove", "--force", "--yes", "done", cwd=folder)
        assert run.code == 2 and "refstorage" in run.err.lower(), run.err
    assert tree.path.exists()


def test_so_are_refs_that_a_variable_moves(repo):
    run = repo.run("status", env={"GIT_REFERENCE_BACKEND": f"files://{repo.path / '.git'}"})
    assert run.code == 2 and "GIT_REFERENCE_BACKEND" in run.err


def test_the_word_elsewhere_in_the_config_does_no_harm(repo):
    repo.git("config", "branch.refStorage.description", "files://elsewhere")
    assert repo.run("status").code == 0
