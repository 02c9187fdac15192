"""Charts as SVG. Colours are Okabe and Ito's, and markers differ too, so no reading rests on hue."""

import io
import itertools
import warnings
from functools import lru_cache
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Arc
from matplotlib.ticker import MaxNLocator

from gullible.printable import printable
from gullible.report.page import cut
from gullible.stats import Estimate
from gullible.studies.figures import Chart, Series

_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "osD^vPX"
_DODGE = 0.018  # of the x axis, between one series and the next
_HATCHES = ("", "///", "...")
_NOT_XML = dict.fromkeys([0xFFFE, 0xFFFF], "\ufffd")
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "gullible",
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
}


def _percent(share: float, _: int) -> str:
    return f"{100 * share:.4g}%"


def _ranges(series: Series) -> np.ndarray:
    """[value, low, high] by point."""
    return (
        np.array(
            [(y.value, y.low, y.high) if isinstance(y, Estimate) else (y, y, y) for y in series.y]
        )
        .reshape(-1, 3)
        .T
    )


def _label(text: object, most: int = 34) -> str:
    return printable(cut(str(text), most)).translate(_NOT_XML)


def _lines(axes: Any, chart: Chart) -> None:
    places = sorted({x for series in chart.series for x in series.x if not isinstance(x, str)})
    is_sparse = bool(places) and np.diff(places, append=np.inf).min() > np.ptp(places) / 14
    # Many bands would merge and equal points hide each other, so these are dodged, with error bars.
    is_dodged = (
        is_sparse and sum(isinstance(y, Estimate) for own in chart.series for y in own.y[:1]) > 2
    )
    for number, (series, colour, marker) in enumerate(
        zip(chart.series, itertools.cycle(_COLOURS), itertools.cycle(_MARKERS))
    ):
        value, low, high = _ranges(series)
        x: Any = series.x
        if is_dodged:
            x = np.add(x, (number - (len(chart.series) - 1) / 2) * _DODGE * np.ptp(places))
            axes.vlines(x, low, high, color=colour, alpha=0.45, linewidth=1)
        else:
            axes.fill_between(x, low, high, color=colour, alpha=0.14, linewidth=0)
        label = _label(series.name, 54)
        axes.plot(x, value, color=colour, marker=marker, markersize=4.5, label=label, clip_on=False)
    if is_sparse:
        axes.set_xticks(places)
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    axes.grid(axis="y")
    if chart.shares:
        axes.yaxis.set_major_formatter(_percent)
        # A flip rate is read against zero; accuracies differ far above it.
        low, high = axes.get_ylim()
        axes.set_ylim(0 if chart.y_label == "flip rate" else max(0, low), min(1, high))


def _bars(axes: Any, chart: Chart) -> None:
    names, height = chart.series[0].x, 0.8 / len(chart.series)
    for number, series in enumerate(chart.series):
        value, low, high = _ranges(series)
        places = np.arange(len(names)) - 0.4 + height * (number + 0.5)
        spread = np.array([value - low, high - value]).clip(0)
        axes.barh(
            places,
            value,
            height,
            xerr=spread,
            color=_COLOURS[number],
            hatch=_HATCHES[number],
            edgecolor="white",
            label=_label(series.name),
            error_kw={"elinewidth": 1},
        )
    axes.set_yticks(range(len(names)), map(_label, names))
    axes.set(xlabel=chart.y_label, xlim=(0, 1), ylim=(len(names) - 0.5, -0.5))
    axes.xaxis.set_major_formatter(_percent)
    axes.grid(axis="x")


def _arcs(axes: Any, chart: Chart) -> None:
    children, parents = np.array(chart.series[0].x, float), _ranges(chart.series[0])[0]
    for child, parent in zip(children[parents > 0], parents[parents > 0], strict=True):
        # Above the line where the parent comes first, and below where it comes later.
        turn, colour = ((0, 180), _COLOURS[0]) if parent < child else ((180, 360), _COLOURS[1])
        axes.add_patch(
            Arc(
                ((child + parent) / 2, 0),
                abs(child - parent),
                abs(child - parent),
                theta1=turn[0],
                theta2=turn[1],
                color=colour,
            )
        )
    axes.plot(children, 0 * children, "o", color="#555555", markersize=3)
    axes.plot(children[parents == 0], [0], "*", color="black", markersize=13)
    axes.set(xlabel=chart.x_label, yticks=[], ylim=(-len(children) / 2, len(children) / 2))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines.left.set_visible(False)


@lru_cache(maxsize=64)  # a page and its exports share their charts
def to_svg(chart: Chart) -> str:
    bars = len(chart.series[0].x) * len(chart.series)
    height = 1.2 + 0.18 * bars if chart.style == "bars" else 3.1  # inches
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The browser draws the text, so matplotlib's fonts need not have it.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")
        figure = Figure(figsize=(4.7, height), layout="constrained")
        {"lines": _lines, "bars": _bars, "arcs": _arcs}[chart.style](figure.add_subplot(), chart)
        if len(chart.series) > 1 or (chart.style == "lines" and chart.series[0].name):
            longest = max(len(series.name) for series in chart.series)
            figure.legend(
                loc="outside upper center",
                ncols=min(3, max(1, 54 // (longest + 5))),
                fontsize=9,
                columnspacing=1.2,
            )
        text = io.StringIO()
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    return text.getvalue()[text.getvalue().index("<svg") :]
