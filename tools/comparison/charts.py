"""This module draws a sweep as a small SVG chart."""

from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from comparison.sweeps import Series, unit_of

LABELS = {
    "width": "Width of both hidden layers, in a population",
    "width-alone": "Width of both hidden layers, of one network",
    "population": "Networks",
    "events": "Training events",
    "likelihood-events": "Events of a fit",
    "gmm-events": "Events of a mixture",
    "gmm-components": "Components",
    "gmm-dimensions": "Dimensions",
}
# Text stays text, and the same points give the same file.
STYLE = {"svg.fonttype": "none", "svg.hashsalt": "lockstep", "font.size": 9}


def _size_label(size: int) -> str:
    return f"{size >> 20}M" if size >= 2**20 else f"{size >> 10}k" if size >= 2**10 else str(size)


def draw(sweep: str, lines: dict[str, Series], path: Path) -> None:
    with mpl.rc_context(STYLE):
        figure = Figure(figsize=(4.8, 3.2), layout="constrained")
        axes = figure.subplots()
        for hardware, series in lines.items():
            axes.loglog(list(series), list(series.values()), marker=".", label=hardware)
        sizes = sorted({size for series in lines.values() for size in series})
        axes.set_xticks(sizes[::2], map(_size_label, sizes[::2]))
        axes.set_xticks([], minor=True)
        axes.yaxis.set_major_locator(mpl.ticker.LogLocator(subs=(1, 3)))
        axes.yaxis.set_major_formatter("{x:,g}")
        axes.set_yticks([], minor=True)
        axes.set(xlabel=LABELS.get(sweep, sweep), ylabel=unit_of(sweep).label)
        axes.grid(color="0.9")
        figure.legend(loc="outside upper left", frameon=False)
        figure.savefig(path, metadata={"Date": None})
