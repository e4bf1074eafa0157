"""`ladder demo`"""

from datetime import date
from pathlib import Path

STATIONS = ("KNYC", "KMDW", "KMIA", "KLAX")
FIRST, LAST = date(2025, 1, 1), date(2026, 6, 30)


def demo() -> None:
    """Run predict and backtest on a small simulation, in a scratch store and with no network."""
    from tempfile import TemporaryDirectory

    from ladder import api
    from ladder.cli.backtest import show_backtest
    from ladder.cli.predict import show_prediction
    from ladder.report.terminal import show
    from ladder.simulate.fill import fill
    from ladder.simulate.prices import Prices
    from ladder.simulate.weather import Weather

    with TemporaryDirectory(prefix="ladder-demo-") as home:
        fill(Path(home), Weather(STATIONS, FIRST, LAST), Prices(["spx"], FIRST, LAST))
        show(f"$ ladder predict --date {LAST}")
        show_prediction(api.prediction(date=LAST, subject=STATIONS, offline=True, home=home), in_full=False)
        show(f"$ ladder predict --date {LAST} --subject KNYC --quantity high")
        show_prediction(
            api.prediction(date=LAST, subject="KNYC", quantity="high", offline=True, home=home), in_full=True
        )
        show(f"$ ladder predict prices --date {LAST} --subject spx")
        show_prediction(api.prediction("prices", date=LAST, subject="spx", offline=True, home=home), in_full=True)
        show(f"$ ladder backtest --from 2026-01-01 --to {LAST} --compare emos-aifs,emos-ifs")
        result = api.backtest(start="2026-01-01", end=LAST, home=home)
        show_backtest(result, {"comparisons": result.compare(("emos-aifs", "emos-ifs"))})
