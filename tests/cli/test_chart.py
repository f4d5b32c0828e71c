"""The README's chart shows what docs/performance.md says."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_chart_is_drawn_from_todays_figures():
    drawn = subprocess.check_output([sys.executable, "-X", "utf8", ROOT / "bench/chart.py"])
    assert drawn == (ROOT / "docs/speed.svg").read_bytes(), "run bench/chart.py > docs/speed.svg"
