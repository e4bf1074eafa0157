"""The checks that imported forecasts, observations and readings must pass."""

import re
from dataclasses import replace

import polars as pl

from ladder.catalog import TEMPERATURES, Catalog
from ladder.importing.cells import Conventions, is_blank
from ladder.importing.columns import not_before, not_in_the_future, one_of
from ladder.importing.sheet import LINE, Sheet
from ladder.importing.units import check_units
from ladder.store.append import with_day_end
from ladder.store.tables import FORECASTS, TEXT, TIME, TRACES, Table
from ladder.support import clock
from ladder.support.errors import InputError
from ladder.support.specs import zone_name

IMPORTED = "import"
CLOUD_PERCENT = (-10, 110)  # a service that interpolates overshoots a little
IEM_TEMPERATURES = {"tmpf": "F", "tmpc": "C"}
_IEM_ZONE = re.compile(r"#DEBUG: Time Zone\s*-> ([\w/+-]+)")


def _known_stations(sheet: Sheet, catalog: Catalog) -> Sheet:
    """The US services write KMIA as MIA."""
    short = {key[1:]: key for key in catalog.stations if key.startswith("K") and key[1:] not in catalog.stations}
    if sheet.rows["station"].is_in(list(short)).any():
        sheet = sheet.with_columns(pl.col("station").cast(TEXT).replace(short).cast(pl.Categorical))
    sheet.refuse(
        ~pl.col("station").is_in(list(catalog.stations)),
        "station",
        "{value} is not a known station. Add it to a stations.yaml beside this file, with its latitude, "
        "longitude, timezone and unit.",
    )
    return sheet


def check_forecasts(sheet: Sheet, catalog: Catalog, _: Conventions) -> Sheet:
    one_of(sheet, "quantity", TEMPERATURES)
    return _check_runs(sheet, catalog, FORECASTS)


def check_traces(sheet: Sheet, catalog: Catalog, _: Conventions) -> Sheet:
    sheet.refuse(~pl.col("cloud").is_between(*CLOUD_PERCENT), "cloud", "{value} is not a percentage.")
    sheet.refuse(pl.col("wind_speed") < 0, "wind_speed", "{value} is negative.")
    sheet.refuse(
        ~pl.col("wind_direction").is_between(0, 360), "wind_direction", "{value} is not from 0 to 360 degrees."
    )
    return _check_runs(sheet, catalog, TRACES)


def _check_runs(sheet: Sheet, catalog: Catalog, table: Table) -> Sheet:
    sheet = _known_stations(sheet, catalog)
    sheet.refuse(pl.col("spread") < 0, "spread", "{value} is negative. A spread is a standard deviation.")
    sheet.refuse(
        pl.col("available_at") < pl.col("run_time"),
        "available_at",
        "{value} is before run_time. Give the time at which the run was published.",
    )
    sheet = check_units(sheet.with_columns(pl.col("feed").fill_null(IMPORTED)), catalog, ("model", "feed"))
    return _without_members(sheet, table) if sheet.rows["member"].count() else sheet


def _without_members(sheet: Sheet, table: Table) -> Sheet:
    """An ensemble's mean and spread, known once its last member was. A run is told by its time, or its stamp."""
    sheet = sheet.with_columns(pl.coalesce("run_time", "available_at").alias("run"))
    run, member = [*table.identity, "run"], pl.col("member")
    sheet.refuse(
        member.is_not_null() & ~pl.struct(*run, member).is_first_distinct(), "member", "{value} is in this run twice."
    )
    sheet.refuse(
        member.is_null() & member.is_not_null().any().over(run), "member", "it is missing, in a run that has members."
    )
    members = sheet.rows.filter(member.is_not_null())
    runs = members.group_by(run, maintain_order=True).agg(
        pl.first(LINE, *(name for name in table.values if name in ("run_time", "note"))),
        pl.max("available_at"),
        pl.mean(*(name for name in table.values if name in ("value", "dew_point", "cloud", "wind_speed"))),
        spread=pl.std("value").fill_null(pl.first("spread")),
    )
    if runs.height == members.height and members["member"].n_unique() > 1:
        raise InputError(
            f"{sheet.path}: no two members share a run. Add a run_time column that says which belong together."
        )
    rows = pl.concat([sheet.rows.filter(member.is_null()), runs], how="diagonal").drop("run")
    return replace(sheet, rows=rows).noting(f"took the mean and spread of {members.height:,} members")


def check_observations(sheet: Sheet, catalog: Catalog, _: Conventions) -> Sheet:
    sheet = _known_stations(sheet, catalog)
    one_of(sheet, "quantity", TEMPERATURES)
    sheet = sheet.with_columns(pl.col("source").fill_null(IMPORTED), with_day_end(sheet.rows, catalog)["day_end"])
    not_in_the_future(sheet, "available_at")
    now = pl.lit(clock.now(), TIME)
    sheet.refuse(
        pl.col("day_end") - pl.duration(days=1) > now,
        "date",
        "{value} has not come yet. Check its year, or remove the row.",
    )
    sheet.refuse(
        (pl.col("day_end") > now) & pl.col("available_at").is_null(),
        "date",
        "{value} has not ended yet, so this cannot be its final value. Remove the row.",
    )
    return check_units(sheet, catalog)


def prepare_readings(sheet: Sheet, conventions: Conventions) -> tuple[Sheet, Conventions]:
    """For the ASOS files of the Iowa Environmental Mesonet."""
    column = next((name for name in IEM_TEMPERATURES if name in sheet.rows.columns), None)
    if column is None or "value" in sheet.rows.columns:
        return sheet, conventions
    if stated := _IEM_ZONE.search("".join(sheet.preamble)):
        zone = zone_name(stated[1].removeprefix("Etc/") if stated[1] == "Etc/UTC" else stated[1])
        if conventions.timezone not in (None, zone):
            raise InputError(
                f"{sheet.path} says that its times are in {zone}, but --timezone is {conventions.timezone}."
            )
        conventions = replace(conventions, timezone=zone)
    reported = sheet.rows.filter(~is_blank(sheet.rows[column]))
    if reported.height < sheet.rows.height:
        sheet = sheet.noting(f"left out {sheet.rows.height - reported.height:,} reports that have no temperature")
    return replace(sheet, rows=reported.with_columns(value=column, unit=pl.lit(IEM_TEMPERATURES[column]))), conventions


def check_readings(sheet: Sheet, catalog: Catalog, _: Conventions) -> Sheet:
    sheet = _known_stations(sheet, catalog)
    not_before(sheet, "time")
    not_in_the_future(sheet, "time", "available_at")
    return check_units(sheet, catalog)
