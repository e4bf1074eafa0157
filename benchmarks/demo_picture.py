"""Draws docs/demo.svg from the demo's real output."""

import io
import re
import subprocess
from pathlib import Path

from rich.console import Console
from timing import LADDER

output = subprocess.run([LADDER, "demo"], capture_output=True, text=True, check=True).stdout
label, the_day = output.splitlines()[0], output[output.index("On the day") : output.rindex("Quotes are")]
console = Console(record=True, width=100, file=io.StringIO(), markup=False, highlight=False)
console.print(label, style="bold yellow", end="\n\n")
console.print(the_day.rstrip())
picture = re.sub(r"@font-face \{.*?\}", "", console.export_svg(title="make demo (simulated)"), flags=re.DOTALL)
(Path(__file__).parents[1] / "docs" / "demo.svg").write_text(picture, encoding="utf-8")
