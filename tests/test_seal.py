import hashlib
import json
import shutil
import subprocess
import zipfile
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest
import time_machine
from leaks import dump, restore
from pytest import approx

import ladder
from ladder.seal import round as rounds

SPEC = """
task: weather
cutoff: {cutoff}
window: {{from: {first}, to: {last}}}
entries: [{entries}]
learning: {learning}
hypotheses:
  - {rule}
  - "copy minus {leader}: mean above 0"
"""


def write_spec(folder, more="", **fields):
    fields = {
        "cutoff": "2026-02-27",
        "first": "2026-03-02",
        "last": "2026-03-12",
        "learning": True,
        "leader": "blend",
    } | fields
    fields = {
        "entries": "blend, ridge, pool, copy",
        "rule": f"{fields['leader']} minus copy: interval above 0",
    } | fields
    folder.mkdir(exist_ok=True)
    (folder / "spring.yaml").write_text(
        SPEC.format(**fields).replace("task: weather", more or "subjects: [KNYC, KLAX]")
    )
    return folder / "spring.yaml"


def git(folder, *arguments):
    return subprocess.run(["git", "-C", folder, *arguments], check=True, capture_output=True, text=True).stdout


def test_a_whole_round_against_the_mock(cli, mock, clock, few_stations, short_history, tmp_path):
    spec = write_spec(
        tmp_path / "study",
        "models: nbm",
        cutoff="2026-12-01",
        first="2026-12-03",
        last="2026-12-10",
        entries="blend, pool, copy",
    )
    git(tmp_path, "init", "--bare", "public.git")
    git(spec.parent, "init")
    for setting in (
        ("remote.origin.url", tmp_path / "public.git"),
        ("user.name", "test"),
        ("user.email", "test@localhost"),
    ):
        git(spec.parent, "config", *setting)
    cli("predict", "--model", "nbm")
    cli("seal", "freeze", spec, "--push")
    assert "No read is due" in cli("seal", "capture").err

    for day in range(2, 10):
        if day == 4:
            continue
        clock.move_to(datetime(2026, 12, day, 22 if day == 6 else 20, 5, tzinfo=UTC))
        cli("seal", "capture", "--push", status=3 if day == 6 else 0)
        if day == 8:
            assert "No read is due" in cli("seal", "capture").err
            assert "PROVISIONAL" in cli("seal", "score").out

    clock.move_to(datetime(2026, 12, 12, tzinfo=UTC))
    shown = cli("seal", "score").out
    assert "PROVISIONAL" not in shown
    text = (spec.parent / "spring" / "results" / "LEADERBOARD.md").read_text()
    assert "| PASS | blend minus copy: interval above 0 | 36 |" in text
    assert "| FAIL | copy minus blend: mean above 0 |" in text
    assert all(f"| 6 | {reason} |" in text for reason in ("no capture", "captured after the deadline"))
    assert "PASS" in (spec.parent / "spring" / "results" / "report.html").read_text()

    published = git(tmp_path / "public.git", "ls-tree", "-r", "--name-only", "ladder/spring").split()
    assert sum(name.startswith("spring/ledger/0") for name in published) == 7
    assert not any("training" in name or "results" in name for name in published)
    assert len(git(tmp_path / "public.git", "log", "--oneline", "ladder/spring").splitlines()) == 8
    assert git(spec.parent, "ls-files") == ""
    ledger = next((spec.parent / "spring" / "ledger").glob("00001*")).read_text()
    assert "nbm/nbs" in ledger
    assert "bid" not in ledger


@pytest.fixture
def dry_run(cli, simulated, tmp_path):
    def run(**fields):
        spec = write_spec(tmp_path / f"study-{len(list(tmp_path.iterdir()))}", **fields)
        cli("seal", "freeze", spec, "--dry-run")
        cli("seal", "capture", spec, "--offline")
        return spec

    return run


def sealed_scores(cli, spec):
    cli("seal", "score", spec, "--offline")
    return pl.read_csv(spec.parent / "spring" / "results" / "scores.csv", try_parse_dates=True).sort(
        "entry", "date", "subject", "quantity"
    )


def test_a_window_that_has_begun_is_only_a_dry_run_and_says_so(cli, simulated, dry_run, tmp_path):
    assert "The window has begun" in cli("seal", "freeze", write_spec(tmp_path / "late"), status=2).err
    with time_machine.travel(datetime(2026, 3, 1, 20, 1, tzinfo=UTC)):
        assert "first read" in cli("seal", "freeze", tmp_path / "late" / "spring.yaml", status=2).err
    spec = dry_run()
    assert "frozen already" in cli("seal", "freeze", spec, "--dry-run", status=2).err
    assert "DRY RUN" in cli("seal", "score", spec, "--offline").out
    assert all(
        "dry run" in (spec.parent / "spring" / "results" / name).read_text().lower()
        for name in ("LEADERBOARD.md", "report.html", "scores.csv", "leaderboard.csv")
    )


@pytest.mark.parametrize(
    ("task", "fields", "tolerance"),
    [
        ("weather", {}, 1e-3),
        (
            "prices",
            {
                "more": "task: prices\nsubjects: [spx, gold]",
                "entries": "volatility, pool, copy",
                "leader": "volatility",
            },
            0.03,
        ),
    ],
)
def test_the_ledger_holds_the_backtests_forecasts(cli, dry_run, stored, task, fields, tolerance):
    spec = dry_run(**fields)
    sealed = sealed_scores(cli, spec)
    options = {"subject": sealed["subject"].unique().to_list(), "entry": sealed["entry"].unique().to_list()}
    expected = ladder.backtest(task, start="2026-03-02", end="2026-03-12", **options).scores.sort(
        "entry", "date", "subject", "quantity"
    )
    for column in ("log_score", "ladder_log_score"):
        assert sealed[column].to_list() == approx(expected[column].to_list(), abs=tolerance)
    if task == "prices":
        (capture,) = (spec.parent / "spring" / "ledger").glob("*.json")
        (case, *_) = json.loads(capture.read_text())["cases"]
        assert "inputs" not in case
        assert max(case["forecasts"]["copy"]["outcome"]["quantiles"]) < 2


def test_without_learning_later_outcomes_teach_nothing(cli, dry_run, simulated):
    def forecasts(learning):
        spec = dry_run(learning=learning, entries="emos-ifs, raw-ifs, ridge, blend, copy", last="2026-03-30")
        (capture,) = (spec.parent / "spring" / "ledger").glob("*.json")
        return json.loads(capture.read_text())["cases"][-1]["forecasts"]

    before = forecasts(learning=False), forecasts(learning=True)
    tables = dump(simulated)
    later = pl.col("available_at") > datetime(2026, 2, 28, tzinfo=UTC)
    restore(simulated, tables | {"observations": tables["observations"].with_columns(pl.col("value") + 4 * later)})
    fixed, learning = (
        {name for name in old if old[name] == new[name]}
        for old, new in zip(before, (forecasts(False), forecasts(True)), strict=True)
    )
    assert fixed == {"emos-ifs", "raw-ifs", "ridge"}  # the others take recent values as inputs
    assert learning <= {"ridge"}


def test_history_that_arrives_after_the_freeze_changes_nothing(cli, simulated, load, stored, tmp_path):
    first, second = (write_spec(tmp_path / name) for name in ("first", "second"))
    for spec in (first, second):
        cli("seal", "freeze", spec, "--dry-run")
    cli("seal", "capture", first, "--offline")
    old = stored("forecasts").filter(pl.col("date") < date(2026, 2, 20))
    load(forecasts=old.with_columns(pl.col("value") + 3, pl.col("available_at") + timedelta(minutes=1)))
    cli("seal", "capture", second, "--offline")
    assert sealed_scores(cli, first)["log_score"].equals(sealed_scores(cli, second)["log_score"])


@pytest.mark.parametrize(
    "pattern",
    [
        "spring.yaml",
        "spring/parameters.json",
        "spring/training/forecasts.parquet",
        "spring/lock.json",
        "spring/ledger/0*.json",
        "own.py",
        "../package/scoring/proper.py",
    ],
)
def test_tampering_is_refused_by_name(cli, simulated, tmp_path, monkeypatch, pattern):
    shutil.copytree(rounds.PACKAGE, tmp_path / "package")
    monkeypatch.setattr(rounds, "PACKAGE", tmp_path / "package")
    spec = write_spec(tmp_path / "study", entries="blend, copy, 'own.py:Own'")
    (spec.parent / "own.py").write_text(
        "import ladder\nclass Own:\n  def __init__(self, past): pass\n"
        "  def forecast(self, cases): return ladder.Normal(cases['latest'], 8)\n"
    )
    cli("seal", "freeze", spec, "--dry-run")
    cli("seal", "capture", "--offline")
    (path,) = spec.parent.glob(pattern)
    original = path.read_bytes()
    path.write_bytes(original + b"\n")
    for command in ("score", "capture"):
        error = cli("seal", command, "--offline", status=1).err
        assert path.name in error
    if "frozen.zip" in error:
        assert (
            zipfile.ZipFile(spec.parent / "spring" / "frozen.zip").read(error.split("version is ")[1].split()[0])
            == original
        )
    path.write_bytes(original)
    cli("seal", "score", "--offline")


def test_a_new_catalogue_file_or_a_shortened_ledger_is_refused(cli, dry_run, home):
    spec = dry_run()
    (home / "markets.yaml").write_text("fees: {taker_rate: 0}")
    assert "markets.yaml has changed" in cli("seal", "score", "--offline", status=1).err
    (home / "markets.yaml").unlink()
    next((spec.parent / "spring" / "ledger").glob("*.json")).unlink()
    assert "chain is broken" in cli("seal", "score", "--offline", status=1).err


@pytest.mark.parametrize(
    ("fields", "cause", "status"),
    [
        ({"rule": "blend is good"}, "is not a rule", 2),
        ({"rule": "blend minus oracle: interval above 0"}, "not among the entries", 2),
        ({"cutoff": "2026-03-05"}, "dates must run", 2),
        ({"cutoff": "2025-07-01"}, "ridge cannot forecast at the cutoff", 1),
    ],
)
def test_a_round_that_could_not_be_run_is_not_frozen(cli, simulated, tmp_path, fields, cause, status):
    assert cause in cli("seal", "freeze", write_spec(tmp_path / "study", **fields), "--dry-run", status=status).err
    assert not (tmp_path / "study" / "spring").exists()


def test_a_failed_commit_keeps_the_round(cli, simulated, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    assert (
        "not published" in cli("seal", "freeze", write_spec(tmp_path / "study"), "--dry-run", "--commit", status=3).err
    )
    assert (tmp_path / "study" / "spring" / "lock.json").exists()


def test_a_round_that_was_frozen_with_a_grib_feed_keeps_it(cli, mock, clock, few_stations, short_history, tmp_path):
    spec = write_spec(
        tmp_path, "models: gfs", cutoff="2026-12-01", first="2026-12-03", last="2026-12-10", entries="blend, copy"
    )
    cli("predict", "--model", "gfs", "--feed", "grib")
    cli("seal", "freeze", spec)
    mock.requests.clear()
    clock.move_to(datetime(2026, 12, 2, 20, 5, tzinfo=UTC))
    cli("seal", "capture")
    assert mock.asked("^/gfs/gfs.20261202/12")


@pytest.fixture
def published(cli, simulated, tmp_path, clock):
    """A round with two captures on its branch, and a backup from between them."""
    spec = write_spec(tmp_path / "study", entries="blend, copy")
    git(spec.parent, "init")
    for setting in (("user.name", "test"), ("user.email", "test@localhost")):
        git(spec.parent, "config", *setting)
    clock.move_to(datetime(2026, 2, 28, tzinfo=UTC))
    cli("seal", "freeze", spec, "--commit")
    for day in (1, 2):
        shutil.copytree(spec.parent / "spring", tmp_path / "backup", dirs_exist_ok=True)
        clock.move_to(datetime(2026, 3, day, 20, 5, tzinfo=UTC))
        cli("seal", "capture", spec, "--offline", "--commit")
    clock.move_to(datetime(2026, 3, 20, tzinfo=UTC))
    return spec


def rewritten(ledger, change):
    """The last capture, changed and hashed again, as a forger would."""
    last = max(ledger.glob("*.json"))
    text = change(last.read_text())
    digest = hashlib.sha256(text.encode()).hexdigest()
    last.unlink()
    (ledger / f"{last.name[:5]}-{digest[:16]}.json").write_text(text)
    (ledger / "HEAD").write_text(digest)


@pytest.mark.parametrize("deed", ["restored", "hashed again", "frozen again elsewhere"])
def test_a_round_that_differs_from_its_branch_is_refused(cli, published, tmp_path, deed):
    folder, tip = published.parent / "spring", git(published.parent, "rev-parse", "ladder/spring")
    second = max((folder / "ledger").glob("*.json")).name
    if deed == "hashed again":
        rewritten(folder / "ledger", lambda text: text.replace("KLAX", "KMDW"))
    else:
        shutil.rmtree(folder)
        assert "frozen already" in cli("seal", "freeze", published, "--dry-run", status=1).err
        cli("seal", "freeze", write_spec(tmp_path / "other", entries="blend, copy"), "--dry-run")
        shutil.copytree(tmp_path / ("backup" if deed == "restored" else "other/spring"), folder)
    for command in (("score",), ("capture", "--commit")):
        error = cli("seal", *command, published, "--offline", status=1).err
        assert ("another lock.json" if deed == "frozen again elsewhere" else second) in error
    assert git(published.parent, "rev-parse", "ladder/spring") == tip


def test_a_capture_whose_time_runs_backwards_is_refused(cli, published, clock):
    clock.move_to(datetime(2026, 3, 1, 20, 30, tzinfo=UTC))
    assert "runs backwards" in cli("seal", "capture", "--offline", status=1).err
    shutil.rmtree(published.parent / ".git")
    rewritten(
        published.parent / "spring" / "ledger",
        lambda text: text.replace('"captured_at": "2026-03-02', '"captured_at": "2026-02-28'),
    )
    clock.move_to(datetime(2026, 3, 20, tzinfo=UTC))
    assert "runs backwards" in cli("seal", "score", "--offline", status=1).err


def test_revised_outcomes_are_listed(cli, published, stored, load):
    assert "REVISED" not in cli("seal", "score", "--offline").out
    old = stored("observations").filter(station="KNYC", quantity="high", date=date(2026, 3, 2))
    load(observations=old.with_columns(pl.col("value") + 2).drop("available_at"))
    cli("seal", "score", "--offline")
    text = (published.parent / "spring" / "results" / "LEADERBOARD.md").read_text()
    assert "REVISED: 1 " in text
    assert f"2026-03-02 KNYC high: {old['value'][0]:g} became {old['value'][0] + 2:g}" in text


def test_a_clone_with_other_line_ends_and_stray_files_is_scored_and_undecided(cli, published, tmp_path):
    git(tmp_path, "clone", "-c", "core.autocrlf=true", "--branch", "ladder/spring", published.parent, "clone")
    ledger = tmp_path / "clone" / "spring" / "ledger"
    first = min(ledger.glob("*.json"))
    assert b"\r\n" in first.read_bytes()
    (ledger / f"._{first.name}").write_bytes(b"\0\5")
    cli("seal", "score", tmp_path / "clone" / "spring.yaml", "--offline")
    text = (ledger.parent / "results" / "LEADERBOARD.md").read_text()
    assert "| UNDECIDED | blend minus copy: interval above 0 | 8 |" in text
    assert "| FAIL | copy minus blend: mean above 0 |" in text
