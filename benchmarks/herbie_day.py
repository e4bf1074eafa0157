"""The alternative: the same fields through Herbie and `pick_points`. Run by download.py."""

import json
import sys
import warnings
from pathlib import Path
from urllib.parse import urlsplit

import herbie
import pandas as pd

mode, url, plan_file, folder = sys.argv[1:]
plan = json.loads(Path(plan_file).read_text())
points = pd.DataFrame(plan["places"], columns=["latitude", "longitude"])
warnings.simplefilter("ignore")


def point_at_mock(name, service):
    original = getattr(herbie.models, name).template

    def template(self):
        original(self)
        self.SOURCES = {"mock": f"{url}/{service}{urlsplit(self.SOURCES['aws']).path}"}

    setattr(herbie.models, name, type(name, (), {"template": template}))


for model, searches in plan["searches"].items():
    point_at_mock(model, "gfs" if model == "gfs" else "ecmwf")
    options = {"model": model, "save_dir": folder, "verbose": False}
    options |= {"product": "pgrb2.0p25"} if model == "gfs" else {"product": "oper", "resolution": "0p25"}
    for search, steps in searches.items():
        if mode == "fast":
            batch = herbie.FastHerbie([plan["run"]], fxx=steps, **options)
            batch.download(search)
            files = batch.file_exists
        else:
            files = (herbie.Herbie(plan["run"], fxx=step, **options) for step in steps)
        count = 0
        for file in files:
            found = file.xarray(search)
            for dataset in found if isinstance(found, list) else [found]:
                dataset.herbie.pick_points(points).load()
            count += 1
        assert count == len(steps)
