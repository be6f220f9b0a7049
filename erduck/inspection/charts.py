"""The report's charts, drawn by Vega-Lite into plain SVG so that the page needs no script."""

from itertools import pairwise
from typing import Any

import numpy as np
import vl_convert
from numpy.typing import NDArray

from erduck.runtime import checkpoint
from erduck.tables import Floats

_MATCH, _OTHER, _INK = "#2563a8", "#b4bcc8", "#1f2933"
_SIZE_BOUNDS = (1, 2, 3, 4, 5, 6, 11, 21, 51, 101, 1001)
_STYLE = {
    "font": "sans-serif",
    "view": {"stroke": None},
    "axis": {"gridColor": "#e9ecf0", "labelColor": "#52606d", "titleColor": "#52606d", "titleFontWeight": "normal"},
}


def score_histogram(scores: Floats, threshold: float) -> str:
    bounds = np.unique(np.append(np.linspace(0, 1, 21), threshold).astype(np.float32))
    bins = [
        {"from": low, "to": high, "pairs": count, "colour": _MATCH if np.float32(low) >= threshold else _OTHER}
        for (low, high), count in zip(pairwise(bounds.tolist()), np.histogram(scores, bounds)[0].tolist(), strict=True)
    ]
    x = {
        "type": "quantitative",
        "scale": {"domain": [0, 1]},
        "title": "score",
        "axis": {"grid": False, "format": ".1f"},
    }
    bars = {
        "data": {"values": bins},
        "mark": {"type": "rect", "stroke": "white"},
        "encoding": {
            "x": {"field": "from", **x},
            "x2": {"field": "to"},
            "y": _count_axis("pairs", bins),
            "y2": {"datum": 0},
            "color": {"field": "colour", "scale": None},
        },
    }
    label = {"text": f"threshold {threshold:g}", "y": -7, "color": _INK}
    marks = [{"type": "rule", "strokeDash": [4, 3], "color": _INK}, {"type": "text", **label}]
    line = [{"data": {"values": [{}]}, "mark": mark, "encoding": {"x": {"datum": threshold, **x}}} for mark in marks]
    return _svg({"layer": [bars, *line]})


def weight_bars(weights: dict[str, float]) -> str:
    encoding = {
        "y": {"field": "column", "sort": None, "title": None, "axis": {"labelLimit": 110, "ticks": False}},
        "x": {"field": "weight", "type": "quantitative", "title": "share of the evidence", "axis": {"format": "%"}},
    }
    bars = [{"column": column, "weight": weight} for column, weight in weights.items()]
    return _svg({"data": {"values": bars}, "mark": {"type": "bar", "color": _MATCH}, "encoding": encoding})


def size_bars(sizes: NDArray[np.integer]) -> str:
    counts = np.trim_zeros(np.histogram(sizes, [*_SIZE_BOUNDS, np.inf])[0], "b").tolist()
    names = [f"{low}" if high == low + 1 else f"{low}–{high - 1}" for low, high in pairwise(_SIZE_BOUNDS)]
    bars = [
        {"rows": name, "clusters": count, "colour": _OTHER if name == "1" else _MATCH}
        for name, count in zip([*names, "more"], counts, strict=False)
    ]
    encoding = {
        "x": {"field": "rows", "sort": None, "title": "rows in the cluster", "axis": {"labelAngle": 0}},
        "y": _count_axis("clusters", bars),
        "color": {"field": "colour", "scale": None},
    }
    return _svg({"data": {"values": bars}, "mark": "bar", "encoding": encoding})


def _count_axis(field: str, bars: list[dict[str, Any]]) -> dict[str, Any]:
    """Logarithmic, as the few doubtful pairs and large clusters matter most."""
    most = max([1, *(bar[field] for bar in bars)])
    ticks = [0, *(10**power for power in range(len(str(most))))]
    scale = {"type": "symlog", "domain": [0, most]}
    return {"field": field, "type": "quantitative", "scale": scale, "axis": {"values": ticks, "format": ",d"}}


def _svg(chart: dict[str, Any]) -> str:
    checkpoint()
    size = {"width": 360, "height": 220, "autosize": {"type": "fit", "contains": "padding"}}
    return vl_convert.vegalite_to_svg({**chart, **size, "config": _STYLE}, allowed_base_urls=[])
