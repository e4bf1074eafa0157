"""The rungs that Kalshi had listed by each case's read."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta

import polars as pl

from ladder.catalog import Catalog
from ladder.catalog.underlyings import CLOSE_TOLERANCE
from ladder.store.tables import FEES, RUNGS, TEXT
from ladder.store.view import View

INFINITY = float("inf")
RULES_NAME_REPORTS = date(2026, 8, 14)  # earlier rules did not name a climate report

# Two expressions on a rung's strikes, `lower` and `upper`: YES pays when the unrounded outcome lies between them.
StrikeEdges = Sequence[pl.Expr]

_kind, _floor, _cap = pl.col("strike_type"), pl.col("floor_strike"), pl.col("cap_strike")


def _open_ended(lower: pl.Expr, upper: pl.Expr) -> StrikeEdges:
    return (
        pl.when(_kind.str.starts_with("less")).then(-INFINITY).otherwise(lower).alias("lower"),
        pl.when(_kind.str.starts_with("greater")).then(INFINITY).otherwise(upper).alias("upper"),
    )


AT_THE_STRIKES = _open_ended(_floor, _cap)
# For an outcome that is rounded before it is paid on: "79 to 80" is all from 78.5 to 80.5.
AT_HALF_UNITS = _open_ended(
    pl.when(_kind == "greater").then(_floor.floor() + 0.5).otherwise(_floor.ceil() - 0.5),
    pl.when(_kind == "less").then(_cap.ceil() - 0.5).otherwise(_cap.floor() + 0.5),
)


def contains(point: str) -> pl.Expr:
    """Whether a rung or bucket holds a point."""
    return (pl.col("lower") <= pl.col(point)) & (pl.col(point) < pl.col("upper"))


def series_table(catalog: Catalog) -> pl.DataFrame:
    """The subject and quantity for each spelling of each series."""
    rows = [(spelling, ticker, *catalog.series[ticker]) for spelling, ticker in catalog.spellings.items()]
    schema = dict.fromkeys(("series", "current_series", "subject", "quantity"), TEXT)
    return pl.DataFrame(rows, schema, orient="row")


def misnamed_station(catalog: Catalog) -> pl.Expr:
    """Whether a rung's rules name another climate report than its subject's, or have ceased to name one."""
    expected = pl.col("subject").replace_strict(
        {key: station.climate_report for key, station in catalog.stations.items()}, default=None, return_dtype=TEXT
    )
    return ((pl.col("settles_on") != expected) & (pl.col("date") >= RULES_NAME_REPORTS)).fill_null(False)


def open_dates(view: View, catalog: Catalog, moment: datetime) -> dict[str, list[date]]:
    """Each subject's dates that have a ladder trading at a moment."""
    series = series_table(catalog)
    rungs = view.at(moment).current(RUNGS, series, first=moment.date() - timedelta(days=2))
    trading = rungs.filter(pl.col("close_time") > moment).join(series, on="series")
    return dict(trading.group_by("subject").agg(pl.col("date").unique().sort()).iter_rows())


def listed_closes(
    view: View, catalog: Catalog, subjects: Sequence[str], first: date | None = None, last: date | None = None
) -> pl.DataFrame:
    """Each `subject`, `date` and `close_time` that has a ladder, and when its first rung was `listed_at`."""
    series = series_table(catalog).filter(pl.col("subject").is_in(subjects))
    rungs = view.scan(RUNGS, first, last).join(series.lazy(), on="series")
    return rungs.group_by("subject", "date", "close_time").agg(listed_at=pl.min("available_at")).collect()


def with_close_at(listed: pl.DataFrame, closes: pl.DataFrame) -> pl.DataFrame:
    """Adds to each `subject`, `date` and `close_time` the `close_at` among some closes that it stands for, or null."""
    event = ["subject", "date", "close_time"]
    matches = (
        listed.select(event)
        .unique()
        .join(closes.select("subject", "date", "close_at").unique(), on=["subject", "date"])
        .filter((pl.col("close_time") - pl.col("close_at")).abs() <= CLOSE_TOLERANCE)
    )
    return listed.join(matches, on=event, how="left", maintain_order="left")


def listed_rungs(view: View, catalog: Catalog, cases: pl.DataFrame, edges: StrikeEdges) -> pl.DataFrame:
    """Each rung that a case's read knew of, with the last quote and the fee multiplier known then."""
    series = series_table(catalog).join(cases, on=["subject", "quantity"], how="semi")
    span = cases.select(first=pl.min("date"), last=pl.max("date")).row(0) if cases.height else (None, None)
    stored = view.remembered(("rungs", *series["series"], span), lambda: view.versions(RUNGS, series, *span))
    rungs = stored.join(series, on="series", maintain_order="left")
    case = ["subject", "quantity", "date"]
    if "close_at" in cases.columns:  # a date may have several closes
        rungs, case = with_close_at(rungs, cases), [*case, "close_at"]
    rungs = (
        rungs.join(cases, on=case, maintain_order="left")
        .filter(pl.col("available_at") <= pl.col("read_at"))
        .unique(["row", "ticker"], keep="last", maintain_order=True)
    )
    rungs = rungs.with_columns(*edges, misnamed=misnamed_station(catalog))
    return view.quotes_at(_with_fee_multiplier(view, catalog, rungs).sort("ticker"))


def _with_fee_multiplier(view: View, catalog: Catalog, rungs: pl.DataFrame) -> pl.DataFrame:
    usual = pl.lit(1.0)
    for key, underlying in catalog.underlyings.items():
        if former := underlying.former_fee:
            usual = (
                pl.when(pl.col("read_at") < former.until.astimezone(UTC), subject=key)
                .then(former.multiplier)
                .otherwise(usual)
            )
    changes = view.versions(FEES).sort("available_at", "since")
    return (
        rungs.sort("read_at")
        .join_asof(
            changes.select("multiplier", current_series="series", read_at="available_at"),
            on="read_at",
            by="current_series",
            check_sortedness=False,
        )
        .with_columns(pl.col("multiplier").fill_null(usual))
    )
