"""The report's charts, as plain SVG so that the page needs no script."""

import re
from itertools import pairwise
from xml.etree import ElementTree

import leather
import numpy as np
from numpy.typing import NDArray

from erduck.tables import Floats

_MATCH, _OTHER = "#2563a8", "#b4bcc8"
_SIZE_BOUNDS = (1, 2, 3, 4, 5, 6, 11, 21, 51, 101, 1001)
_WIDTH, _HEIGHT, _LABEL_LETTERS = 360, 230, 18


def score_histogram(scores: Floats, threshold: float) -> str:
    counts = np.histogram(scores, np.linspace(0, 1, 21, dtype=np.float32))[0].tolist()
    names = [f"{tenths / 20:g}" for tenths in range(20)]
    chart = _counts(names, counts, [float(name) >= threshold for name in names], "pairs")
    chart.add_x_axis(ticks=names[::4], name=f"score, blue from the threshold {threshold:g}")
    return _svg(chart)


def weight_bars(weights: dict[str, float]) -> str:
    names, chart = [re.sub(r"[\x00-\x1f]", " ", name)[:_LABEL_LETTERS] for name in weights], leather.Chart()
    places = [str(number) for number in range(len(names))]
    chart.add_bars([*zip(weights.values(), places, strict=True)][::-1], fill_color=_MATCH)
    chart.add_x_scale(0, 1)
    chart.add_x_axis([0, 0.25, 0.5, 0.75, 1], lambda share, *_: f"{share:.0%}", "share of the evidence")
    chart.add_y_axis(tick_formatter=lambda place, *_: names[int(place)], ticks=places)
    return _svg(chart, margin=7 * max(map(len, names)))


def size_bars(sizes: NDArray[np.integer]) -> str:
    counts = np.trim_zeros(np.histogram(sizes, [*_SIZE_BOUNDS, np.inf])[0], "b").tolist() or [0]
    names = [f"{low}" if high == low + 1 else f"{low}+" for low, high in pairwise((*_SIZE_BOUNDS, 0))][: len(counts)]
    chart = _counts(names, counts, [name != "1" for name in names], "clusters")
    chart.add_x_axis(name="rows in the cluster")
    return _svg(chart)


def _counts(names: list[str], counts: list[int], is_match: list[bool], noun: str) -> leather.Chart:
    """Logarithmic, as the few doubtful pairs and large clusters matter most."""
    chart, top = leather.Chart(), len(str(max(counts)))
    heights = [float(1 + np.log10(count)) if count else 0.0 for count in counts]
    chart.add_columns([*zip(names, heights, strict=True)], fill_color=lambda bar: _MATCH if is_match[bar.i] else _OTHER)
    chart.add_y_scale(0, top + 1)
    chart.add_y_axis([*range(top + 2)], lambda step, *_: f"{10 ** (step - 1):,}" if step else "0", noun)
    return chart


def _svg(chart: leather.Chart, margin: int = 40) -> str:
    """leather leaves room for its own labels, and `margin` is the room for ours."""
    size = {"width": str(_WIDTH), "height": str(_HEIGHT), "viewBox": f"{-margin} 0 {_WIDTH} {_HEIGHT}"}
    root = ElementTree.Element("svg", size)
    root.append(chart.to_svg_group(_WIDTH - margin, _HEIGHT))
    return ElementTree.tostring(root, "unicode")
