"""The grids of one import as its traces and forecasts. A run's steps and members may be spread over many files."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from ladder.catalog import Catalog, Station
from ladder.importing.gridded.cells import Locator
from ladder.importing.gridded.days import HIGH_HOURS, Fields, highest, lowest, mean_and_spread
from ladder.importing.gridded.fields import describe_fields, read_celsius
from ladder.importing.gridded.opening import INSTANT, MAXIMUM, MINIMUM, open_temperatures
from ladder.importing.listing import GridOptions
from ladder.importing.sheet import LINE, Sheet
from ladder.importing.weather_checks import IMPORTED
from ladder.sources.models import PARTIAL
from ladder.store.tables import DATE, FORECASTS, NUMBER, TEXT, TIME, TRACES
from ladder.support import progress
from ladder.support.arrays import Floats
from ladder.support.clock import stamp
from ladder.support.errors import InputError, LadderError, some_of

HOUR, DAY = 3600e6, timedelta(days=1)  # times are microseconds
MOST_NAMED = 40
FIELD = ["run", "member", "kind", "start", "end"]
_DAYS = {"station": TEXT, "date": DATE, "quantity": TEXT, "value": NUMBER, "spread": NUMBER, "note": TEXT}


def read_grids(paths: Sequence[Path], options: GridOptions, catalog: Catalog) -> dict[str, Sheet]:
    fields, celsius, notes = _sampled(paths, options, catalog)
    _check_times(fields, options, paths[0])
    traces, days = [], []
    for (run,), own in fields.group_by("run", maintain_order=True):
        instants, maxima, minima = (_by_member(own, kind, celsius) for kind in (INSTANT, MAXIMUM, MINIMUM))
        known = options.available_at or run + options.delay
        stamps = {"run_time": pl.lit(run, TIME), "available_at": pl.lit(known, TIME)}
        traces.append(_trace(instants, list(catalog.stations)).with_columns(**stamps))
        period = min(own["start"]), max(own["end"])
        days.append(
            pl.DataFrame(_days(instants, maxima, minima, catalog, *period), _DAYS, orient="row").with_columns(**stamps)
        )
    if (members := fields["member"].n_unique()) > 1:
        notes.append(f"took the mean and spread of {members:,} members")
    tables = {FORECASTS.name: pl.concat(days), TRACES.name: pl.concat(traces)}
    if not any(rows.height for rows in tables.values()):
        raise InputError(
            f"{paths[0]} has only maxima or minima, and their windows make up no station's climate day. "
            "Import them together with the run's other steps, or with its temperatures."
        )
    if tables[FORECASTS.name].is_empty():
        notes.append("it covers no whole climate day, so it gives a trace and no high or low")
    sheets = {name: Sheet(paths[0], _labelled(rows, options, catalog)) for name, rows in tables.items() if rows.height}
    last = list(sheets)[-1]
    return sheets | {last: Sheet(paths[0], sheets[last].rows, notes=notes)}


def _sampled(paths: Sequence[Path], options: GridOptions, catalog: Catalog) -> tuple[pl.DataFrame, Floats, list[str]]:
    """Every field, with the `index` of its row of °C at all of the catalogue's stations."""
    stations, locator = list(catalog.stations), Locator(catalog.stations)
    described, values = [], []
    for path in progress.track(paths, "Reading grids", len(paths)):
        try:
            with warnings.catch_warnings(action="ignore"), open_temperatures(path, options.variable) as sources:
                for source in sources:
                    if not (cells := locator.cells(source.dataset, source.data)).stations:
                        raise InputError(
                            f"{path}: every station lies off its grid: {some_of(stations)}. Add yours to stations.yaml."
                        )
                    described.append(describe_fields(source, cells).select(FIELD).with_columns(file=pl.lit(str(path))))
                    values.append(np.full((described[-1].height, len(stations)), np.nan))
                    values[-1][:, [stations.index(each) for each in cells.stations]] = read_celsius(source.data, cells)
        except LadderError:
            raise
        except Exception as error:  # each format's library has errors of its own
            raise InputError(
                f"{path} cannot be imported: {(str(error) or repr(error)).splitlines()[0].rstrip('.')}."
            ) from error
    celsius = np.concatenate(values)
    fields = pl.concat(described).with_row_index().filter(np.isfinite(celsius).any(axis=1), pl.col("end").is_not_null())
    if fields.is_empty():
        raise InputError(f"{paths[0]} has no value at any station's nearest cell.")
    off = locator.off_every_grid
    blank = [key for key, column in zip(stations, celsius.T, strict=True) if np.isnan(column).all() and key not in off]
    said = ("off the grid, and so left out", off), ("no value at the nearest cell, and so left out", blank)
    notes = [f"{what}: {some_of(names, MOST_NAMED)}" for what, names in said if names]
    return fields, celsius, notes + ([f"read with {len(paths) - 1:,} more files"] if len(paths) > 1 else [])


def _check_times(fields: pl.DataFrame, options: GridOptions, path: Path) -> None:
    if (twice := fields.filter(pl.struct(FIELD).is_duplicated())).height:
        raise InputError(
            f"{' and '.join(twice['file'].unique(maintain_order=True).head(2))}: there are two fields for "
            f"{stamp(twice['end'][0])}, and no run time or member tells them apart."
        )
    runs = fields["run"]
    if options.available_at is None:
        if runs.has_nulls():
            raise InputError(f"{path} does not say when its run began, so --delay cannot be used. Give --available-at.")
    elif runs.n_unique() > 1:
        raise InputError(
            f"There are {runs.n_unique():,} runs, which were not published at one time. Give --delay instead."
        )
    elif runs[0] is not None and options.available_at < runs[0]:
        raise InputError(
            f"--available-at is before the run of {stamp(runs[0])}. Give the time at which it was published."
        )


def _by_member(run: pl.DataFrame, kind: str, celsius: Floats) -> Fields:
    numbered = run.with_columns(pl.col("member").rank("dense") - 1, pl.col("start", "end").to_physical() / HOUR)
    own = numbered.filter(kind=kind).sort("end", "start").with_columns(step=pl.struct("start", "end").rle_id())
    steps = own.unique("step", keep="first", maintain_order=True)
    values = np.full((steps.height, run["member"].n_unique(), celsius.shape[1]), np.nan)
    values[own["step"], own["member"]] = celsius[own["index"]]
    return Fields(steps["start"].to_numpy(), steps["end"].to_numpy(), values)


def _trace(instants: Fields, stations: list[str]) -> pl.DataFrame:
    mean, spread = mean_and_spread(instants.values)
    step, station = np.nonzero(np.isfinite(mean))
    times = pl.Series(np.round(instants.end[step] * HOUR).astype(int)).cast(TIME)
    columns = {"station": pl.Series(stations).gather(station), "time": times}
    return pl.DataFrame(columns | {"value": mean[step, station], "spread": spread[step, station]}, nan_to_null=True)


def _days(
    instants: Fields, maxima: Fields, minima: Fields, catalog: Catalog, first: datetime, last: datetime
) -> Iterator[tuple[str, date, str, float, float | None, str | None]]:
    for day in pl.date_range(first.date() - DAY, last.date(), eager=True):
        for day_start, stations in _by_day_start(catalog.stations, day).items():
            start = day_start.timestamp() / 3600
            note = PARTIAL if day_start < first else None
            for quantity, members in (
                ("high", highest(instants, maxima, start, HIGH_HOURS)),
                ("low", lowest(instants, minima, start)),
            ):
                if members is not None:
                    mean, spread = mean_and_spread(members)
                    for place, key in stations:
                        if np.isfinite(mean[place]):
                            yield (
                                key,
                                day,
                                quantity,
                                mean[place],
                                spread[place] if np.isfinite(spread[place]) else None,
                                note,
                            )


def _by_day_start(stations: dict[str, Station], day: date) -> dict[datetime, list[tuple[int, str]]]:
    groups = defaultdict(list)
    for place, (key, station) in enumerate(stations.items()):
        groups[station.day_start(day)].append((place, key))
    return groups


def _labelled(rows: pl.DataFrame, options: GridOptions, catalog: Catalog) -> pl.DataFrame:
    """In each station's own unit."""
    zero, degree = (
        pl.col("station").replace_strict(
            {key: each.from_celsius(value) for key, each in catalog.stations.items()}, return_dtype=NUMBER
        )
        for value in (0.0, 1.0)
    )
    rows = rows.with_columns(
        value=(zero + (degree - zero) * pl.col("value")).round(2),
        spread=((degree - zero) * pl.col("spread")).round(3),
        model=pl.lit(options.model),
        feed=pl.lit(IMPORTED),
    )
    return rows.cast({pl.String: pl.Categorical}).with_row_index(LINE, 1)
