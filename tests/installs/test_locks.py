"""The lock files follow the manifests, and work with any registry."""

import json
import re
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


def pins(root, name):
    return dict(re.findall(r"^([\w.-]+)==(\S+)", (root / "requirements" / name).read_text(), re.MULTILINE))


@pytest.mark.parametrize(("lock", "extras"), [("bundle.txt", []), ("dev.txt", ["dev"])])
def test_every_dependency_is_locked(root, lock, extras):
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    wanted = project["dependencies"] + [
        line for extra in extras for line in project["optional-dependencies"][extra]
    ]
    locked = pins(root, lock)
    if lock == "bundle.txt":
        wanted = [line for line in wanted if Requirement(line).name != "textual"]
    for requirement in map(Requirement, wanted):
        version = locked.get(canonicalize_name(requirement.name))
        assert version and version in requirement.specifier, (
            f"{requirement} is not in {lock}: run `npm run lock`"
        )


def test_the_extension_ships_the_versions_that_are_tested(root):
    assert pins(root, "bundle.txt").items() <= pins(root, "dev.txt").items()


def test_the_extension_ships_nothing_that_only_the_picker_needs(root):
    picker_only = {"textual", "mdit-py-plugins", "linkify-it-py"}
    assert picker_only <= pins(root, "dev.txt").keys() - pins(root, "bundle.txt").keys()


def test_no_lock_names_a_registry(root):
    packages = json.loads((root / "package-lock.json").read_text())["packages"]
    assert [name for name, package in packages.items() if "://" in package.get("resolved", "")] == []
    for name in ("bundle.txt", "dev.txt"):
        assert "://" not in (root / "requirements" / name).read_text()
