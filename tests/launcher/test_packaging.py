import re
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from radweb.local.processes import python_module

ROOT = Path(__file__).parents[2]


def test_the_wheel_holds_the_code_migrations_templates_and_static_files(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    [wheel] = tmp_path.glob("*.whl")
    source = {
        path.relative_to(ROOT).as_posix()
        for package in ("radweb", "apps", "frontend")
        for path in (ROOT / package).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }

    assert {Path(name).suffix for name in source} >= {".py", ".html", ".css", ".js"}
    with zipfile.ZipFile(wheel) as archive:
        assert source - set(archive.namelist()) == set()


def test_every_dependency_is_pinned_to_a_version_that_it_allows():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = re.findall(r"^([\w.-]+)==(\S+)$", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
    pins = {canonicalize_name(name): version for name, version in lines}

    for requirement in map(Requirement, project["dependencies"] + project["optional-dependencies"]["dev"]):
        assert pins[canonicalize_name(requirement.name)] in requirement.specifier, requirement


def test_help_lists_the_commands():
    result = subprocess.run(python_module("radweb.cli", "--help"), capture_output=True, text=True, check=True)

    assert set(re.findall(r"^    (\w+)", result.stdout, re.MULTILINE)) >= {"up", "worker", "setup", "adduser", "token"}
