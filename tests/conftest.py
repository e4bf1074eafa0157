import io
import shutil
import socket
import subprocess
import sys
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import stamina
import time_machine
from guard import guarded_lookup
from hypothesis import settings
from loopback import Mock

import ladder.api  # noqa: F401  (tests reach it as an attribute)
from ladder.catalog import load_catalog
from ladder.cli.app import main
from ladder.entries import pretrained
from ladder.simulate.fill import fill
from ladder.simulate.prices import Prices
from ladder.simulate.weather import Weather
from ladder.sources.models import Depth
from ladder.tasks.weather import downloads

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

SHARED = Path(__file__).parents[2] / "shared"
SMALL_WEATHER = Weather(
    ("KNYC", "KLAX", "KMDW"), date(2025, 6, 1), date(2026, 3, 31), quote_hours=(0, 5, 27), readings=True
)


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
    if not request.node.get_closest_marker("models"):
        monkeypatch.setattr(socket, "getaddrinfo", guarded_lookup)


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
    fill(folder, SMALL_WEATHER, Prices(("spx", "gold"), date(2025, 8, 1), date(2026, 3, 31)))
    return folder


@pytest.fixture
def simulated(simulated_template, home):
    shutil.copytree(simulated_template, home)
    return home


@pytest.fixture
def mock(home):
    """Every service on loopback, with no waits between retries."""
    server = Mock()
    server.serve(home)
    with stamina.set_testing(True, attempts=3, cap=True):
        yield server
    server.close()


@pytest.fixture
def endpoint(mock, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{mock.url}/llm")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    return mock


@pytest.fixture
def questions(load):
    """Simulated: one a day from 2026-01-01, answered five days on, and a document a day. Returns their rows."""
    start, random = datetime(2026, 1, 1, 12, tzinfo=UTC), np.random.default_rng(0)
    times = [start + timedelta(days=n) for n in range(70)]
    chances = random.uniform(0.05, 0.7, len(times)).round(2)
    rows = pl.DataFrame(
        {"source": "simulated", "id": f"q{n}", "question": f"Will council vote {n} on the bridge pass?"}
        | {"freeze_time": time, "due_date": time.date() + timedelta(days=3), "market_probability": chance}
        | {"outcome": int(random.random() < chance), "resolved_at": time + timedelta(days=5)}
        for n, (time, chance) in enumerate(zip(times, chances, strict=True))
    )
    news = [{"published_at": time, "text": f"The council spoke of the bridge on {time:%B %d}."} for time in times]
    load(questions=rows, documents=news)
    return rows


@pytest.fixture
def few_stations(home):
    """One station in each of three time zones, for speed."""
    home.mkdir(exist_ok=True)
    dropped = set(load_catalog().stations) - {"KNYC", "KMDW", "KLAX"}
    (home / "stations.yaml").write_text("".join(f"{station}: off\n" for station in dropped))


@pytest.fixture
def clock():
    """Stands at the standard read for 2026-12-02, and can be moved."""
    with time_machine.travel(datetime(2026, 12, 1, 20, tzinfo=UTC)) as traveller:
        yield traveller


@pytest.fixture
def short_history(monkeypatch):
    monkeypatch.setattr(
        downloads, "DEPTHS", dict.fromkeys(downloads.DEPTHS, Depth(1, 1)) | dict.fromkeys(("nbm", "mos"), Depth(20, 20))
    )
    monkeypatch.setattr(downloads, "CLIMATE_YEARS", 1)


@pytest.fixture
def stand_in_model(monkeypatch):
    """Takes the place of every pretrained time-series model, and lists the size and horizon of each call."""
    calls = []

    def predict(histories, steps):
        calls.append((len(histories), steps))
        return np.tile([-0.2, 0.1, 0.4], (len(histories), steps, 1))

    monkeypatch.setattr(pretrained, "load", lambda checkpoint: predict)
    return calls


def start_ladder(*arguments, at=None, kill_at_write=None, **options):
    """The command in a process of its own, whose clock may be set."""
    steps = [
        f"import socket, sys; sys.path.append({str(Path(__file__).parent)!r})",
        "import guard; socket.getaddrinfo = guard.guarded_lookup",
        f"import time_machine; time_machine.travel({at.timestamp()}).start()" if at else "",
        "import ladder.api; from ladder.cli.app import run",
        "" if kill_at_write is None else f"import killer; killer.install({kill_at_write})",
        "run()",
    ]
    command = [sys.executable, "-c", "\n".join(steps), *map(str, arguments)]
    return subprocess.Popen(command, **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options)
