"""Draws docs/demo.svg from the demo's real output."""

import io
import subprocess
from pathlib import Path

from rich.console import Console
from timing import LADDER

output = subprocess.run([LADDER, "demo"], capture_output=True, text=True, check=True).stdout
label, the_day = output.splitlines()[0], output[output.index("On the day") : output.rindex("Quotes are")]
console = Console(record=True, width=100, file=io.StringIO(), markup=False, highlight=False)
console.print(label, style="bold yellow", end="\n\n")
console.print(the_day.rstrip())
console.save_svg(str(Path(__file__).parents[1] / "docs" / "demo.svg"), title="make demo (simulated)")
