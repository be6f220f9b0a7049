"""Of the matches with a given score, how many are true."""

from pathlib import Path

import numpy as np
import vl_convert

from erduck.tables import Flags, Floats

Matches = tuple[Floats, Flags]  # one task's scores, and which of its matches are true


def true_share(tasks: list[Matches], near: float, width: float) -> float:
    """A match weighs one over its task's number of matches, so that the largest task does not decide."""
    scores, is_true = map(np.concatenate, zip(*tasks, strict=True))
    weights = np.concatenate([np.full(len(own), 1 / max(len(own), 1)) for own, _ in tasks])
    return float(np.average(is_true, weights=weights * (abs(scores - near) <= width)))


def report(groups: dict[str, list[Matches]], plot: Path | None) -> None:
    print("\n| true share of matches scored | 0.55 to 0.65 | 0.75 to 0.85 | 0.925 to 0.975 |\n|---|---:|---:|---:|")
    for name, tasks in groups.items():
        shares = (true_share(tasks, *band) for band in ((0.6, 0.05), (0.8, 0.05), (0.95, 0.025)))
        print(f"| {name} | {' | '.join(f'{share:.2f}' for share in shares)} |")
    if plot:
        scores = np.arange(0.525, 1, 0.05).tolist()
        points = [{"score": score, "share": score, "line": "ideal"} for score in scores]
        for name, tasks in groups.items():
            points += [{"score": score, "share": true_share(tasks, score, 0.025), "line": name} for score in scores]
        encoding = {
            "x": {"field": "score", "type": "quantitative", "scale": {"domain": [0.5, 1]}},
            "y": {"field": "share", "type": "quantitative", "title": "share of matches that are true"},
            "color": {"field": "line", "title": None, "scale": {"range": ["lightgray", "darkorange", "steelblue"]}},
        }
        chart = {"data": {"values": points}, "mark": "line", "encoding": encoding, "width": 360, "height": 260}
        plot.write_text(vl_convert.vegalite_to_svg(chart))
