"""`ladder demo`"""

from dataclasses import replace
from datetime import date
from pathlib import Path

STATIONS = ("KNYC", "KMDW", "KMIA", "KLAX")
FIRST, LAST = date(2025, 1, 1), date(2026, 6, 30)
SCORED_FROM = "2026-01-01"
AFTERNOON = f"{LAST}T19:20Z"
QUOTE_HOURS = (5, 28)  # after the ladder opens: at the standard read, and that afternoon


def demo() -> None:
    """One ladder the day before and on the day, and its forecasts' scores. Simulated, with no network."""
    from tempfile import TemporaryDirectory

    from ladder import api
    from ladder.report import backtest, prediction
    from ladder.report.figures import SIMULATED
    from ladder.report.page import write_ladders
    from ladder.report.terminal import show
    from ladder.simulate.fill import fill
    from ladder.simulate.weather import Weather
    from ladder.support.files import default_home

    page, traces = default_home() / "demo.html", {"lamp": range(1, 39), "nbm": range(6, 49, 3)}
    with TemporaryDirectory(prefix="ladder-demo-") as home:
        weather = Weather(STATIONS, FIRST, LAST, quote_hours=QUOTE_HOURS, readings=True, trace_hours=traces)
        fill(Path(home), replace(weather, traced_from=date(2026, 4, 1)))
        eve, day = (
            api.prediction(date=LAST, as_of=read, subject="nyc", quantity="high", draws=True, offline=True, home=home)
            for read in (None, AFTERNOON)
        )
        scored = api.backtest(start=SCORED_FROM, end=LAST, entry=["pool", "blend", "raw-aifs", "copy"], home=home)
        show(
            SIMULATED,
            "The day before:  ladder predict --subject nyc --quantity high",
            *prediction.ladders(eve, brief=True),
        )
        show(
            "On the day, in a market that ignores the readings:  the same, with --date today",
            *prediction.ladders(day, brief=True),
        )
        show(f"How such SIMULATED forecasts scored:  ladder backtest --from {SCORED_FROM}", backtest.verdict(scored))
        show(backtest.skill(scored, in_full=False)[0])
        write_ladders(page, day)
    show(f"To see the day drawn, open\n{page}\nNext, on real data:  ladder status --probe, and then ladder predict")
