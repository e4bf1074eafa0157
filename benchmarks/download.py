"""A day of GFS, IFS and AIFS at 24 stations, from the loopback mock with 50 ms of latency. Needs scikit-learn."""

import json
import sys
from collections import defaultdict
from datetime import UTC, date, datetime
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from timing import LADDER, median, run

from ladder.catalog import load_catalog
from ladder.sources.models import MODELS

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from loopback import Mock

RUN, DAY = datetime(2026, 12, 1, 12, tzinfo=UTC), date(2026, 12, 2)
NAMES = {
    "gfs": {"instant": ":TMP:2 m above", "max": ":TMAX:2 m above", "min": ":TMIN:2 m above"},
    "ifs": {"instant": ":2t:", "max": ":mx2t3:", "min": ":mn2t3:"},
    "aifs": {"instant": ":2t:"},
}


def plan():
    """The very fields that ladder takes, grouped as a Herbie user would ask for them."""
    searches = {}
    for record in map(MODELS.get, NAMES):
        model, by_step, by_search = (
            resolve_name(record.reader)(SimpleNamespace(catalog=load_catalog()), record),
            defaultdict(list),
            defaultdict(list),
        )
        for field in model._fields(model._covers(DAY, RUN)):
            by_step[field.end].append(NAMES[model.name][field.kind])
        for step, names in by_step.items():
            by_search["|".join(names)].append(step)
        searches[model.name] = by_search
    return {"run": f"{RUN:%Y-%m-%d %H:%M}", "places": model.sampler.places.tolist(), "searches": searches}


def main():
    mock = Mock(latency=0.05)
    for service in ("ecmwf", "gfs"):  # built once, so that the mock takes no processor from either side
        built = cache(lambda path, route=mock.routes[service]: route(path, {}))
        mock.routes[service] = lambda path, query, built=built: built(path)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "plan.json").write_text(json.dumps(plan()))

        def ours(attempt):
            mock.serve(folder / str(attempt), parallel=12)
            sources = [f"--source={name}" for name in NAMES]
            return run(LADDER, "fetch", "--from", DAY, "--to", DAY, *sources, LADDER_HOME=folder / str(attempt))

        def herbie(mode):
            script = Path(__file__).with_name("herbie_day.py")
            return run(sys.executable, script, mode, mock.url, folder / "plan.json", folder / "herbie", HOME=folder)

        ours("warm-up"), herbie("plain")  # Herbie keeps its search trees from this run
        rounds = [(ours(attempt), herbie("plain"), herbie("fast")) for attempt in range(3)]
    costs = dict(zip(("ladder", "Herbie", "FastHerbie"), map(median, zip(*rounds, strict=True)), strict=True))
    for name, cost in costs.items():
        print(
            f"{name:11} {cost.seconds:6.2f} s {cost.megabytes:6.0f} MB {cost.seconds / costs['ladder'].seconds:5.1f}x"
        )


if __name__ == "__main__":
    main()
