"""The state of the store as grids."""

from ladder.pipelines.record import RECENT
from ladder.pipelines.status import RECENT_DAYS, Status
from ladder.report.figures import SIMULATED, age, number, with_interval
from ladder.report.grid import Columns, Grid


def status_grids(status: Status) -> list[Grid | str]:
    columns: Columns = {
        "source": lambda row: row["source"],
        ">series": lambda row: row["series"],
        "from": lambda row: row["first"],
        "to": lambda row: row["last"],
        ">age": lambda row: age(status.now - row["newest"]),
        ">gaps": lambda row: row["gaps"] or "",
        "state": lambda row: row["state"],
    }
    caption = f"gaps: the days among its last {RECENT_DAYS} on which a source has nothing. `ladder fetch` fills them."
    sources = Grid.of(f"The store in {status.home}", columns, status.sources.iter_rows(named=True), caption)
    scores: Columns = {
        "entry": lambda row: row["entry"],
        ">ladders": lambda row: f"{row['ladders']:,}",
        ">vs market [95%]": lambda row: with_interval(row, "gain"),
        ">before": lambda row: number(row["earlier_gain"], "+.3f"),
        ">80% range held [95%]": lambda row: with_interval(row, "coverage", ".0%"),
    }
    record = Grid.of(f"Your live forecasts of the last {RECENT.days} days", scores, status.record.iter_rows(named=True))
    return [SIMULATED, sources, record] if status.simulated else [sources, record]
