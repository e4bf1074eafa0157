import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_the_demo_runs_when_installed_outside_the_checkout(tmp_path, route):
    def run(*command, **options):
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True, **options).stdout

    source = tmp_path / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "tests", "out", "build"))
    pip, offline = (sys.executable, "-m", "pip"), ("--no-deps", "--no-index", "--no-build-isolation")
    if route == "wheel":
        run(*pip, "wheel", *offline, source)
        package = next(tmp_path.glob("*.whl"))
    else:
        for step in (
            ("init",),
            ("add", "."),
            ("-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "all"),
        ):
            run("git", "-C", source, *step)
        package = f"git+{source.as_uri()}"
    run(*pip, "install", *offline, "--target", tmp_path / "site", package)
    shutil.rmtree(source)
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    assert str(tmp_path) in run(sys.executable, "-c", "import ladder; print(ladder.__file__)", env=environment)
    assert "vs copy" in run(tmp_path / "site" / "bin" / "ladder", "demo", env=environment)
