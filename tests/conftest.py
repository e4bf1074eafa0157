import io
import ipaddress
import shutil
import socket
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import polars as pl
import pytest
from hypothesis import settings

from ladder.cli.app import main
from ladder.simulate.fill import fill
from ladder.simulate.weather import Weather

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

SHARED = Path(__file__).parents[2] / "shared"
SMALL_WEATHER = Weather(("KNYC", "KLAX", "KMDW"), date(2025, 6, 1), date(2026, 3, 31))


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the real data in ../shared, which may not be redistributed")
    return SHARED


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("LADDER_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def loopback_only(request, monkeypatch):
    """A test that looks up any other host fails before a packet is sent."""
    if request.node.get_closest_marker("models"):
        return
    lookup = socket.getaddrinfo

    def guarded(host, *rest, **options):
        if host != "localhost" and not (host[0].isdigit() and ipaddress.ip_address(host).is_loopback):
            pytest.fail(f"tried to reach {host}")
        return lookup(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def table(self):
        return pl.read_csv(io.StringIO(self.out), try_parse_dates=True, infer_schema_length=None)


@pytest.fixture
def cli(capsys):
    """Runs a command, and checks its exit status."""

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            main([str(each) for each in arguments])
        result = Result(stop.value.code, *capsys.readouterr())
        assert status is None or result.status == status, result.err
        return result

    return run


@pytest.fixture
def load(cli, tmp_path):
    """Imports tables given as lists of dicts, or frames."""

    def run(**tables):
        folder = tmp_path / f"load-{len(list(tmp_path.iterdir()))}"
        folder.mkdir()
        for name, rows in tables.items():
            frame = rows if isinstance(rows, pl.DataFrame) else pl.DataFrame(rows, infer_schema_length=None)
            frame.write_csv(folder / f"{name}.csv")
        return cli("import", folder)

    return run


@pytest.fixture
def stored(cli, tmp_path):
    """A table of the store, through `ladder export`."""

    def run(table):
        cli("export", table, tmp_path / "exported.parquet")
        return pl.read_parquet(tmp_path / "exported.parquet")

    return run


@pytest.fixture(scope="session")
def simulated_template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    fill(folder, SMALL_WEATHER)
    return folder


@pytest.fixture
def simulated(simulated_template, home):
    shutil.copytree(simulated_template, home)
    return home
