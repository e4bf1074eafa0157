"""The unit that each station's rows were stored in, so that a change of the settings cannot reinterpret them."""

from ladder.catalog import Catalog, Settings
from ladder.store.database import Store
from ladder.store.tables import TABLES


def keep_units(store: Store, catalog: Catalog, settings: Settings) -> None:
    """Refuses a new unit for a station that has rows, and notes the others."""
    kept = dict(store.rows("SELECT station, unit FROM units"))
    changed = {key: station.unit for key, station in catalog.stations.items() if kept.get(key) != station.unit}
    for station, unit in changed.items():
        if station in kept and _has_rows(store, station):
            raise settings.error(
                ("stations", station, "unit"),
                f"{station} would be in °{unit}, but its stored rows are in °{kept[station]}. "
                f"Keep `unit: {kept[station]}`: a file in the other unit is converted if it has a `unit` column",
            )
    if changed and store.is_writable:
        with store.transaction():
            for station, unit in changed.items():
                store.rows("INSERT OR REPLACE INTO units VALUES (?, ?)", [station, unit])


def _has_rows(store: Store, station: str) -> bool:
    tables = (table.name for table in TABLES.values() if "station" in table.series)
    return any(store.rows(f"SELECT 1 FROM {name} WHERE station = ? LIMIT 1", [station]) for name in tables)
