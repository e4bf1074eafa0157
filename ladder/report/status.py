"""The state of the store as grids."""

from ladder.pipelines.status import RECENT_DAYS, Status
from ladder.report.figures import SIMULATED, age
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
    return [*[SIMULATED] * status.simulated, sources]
