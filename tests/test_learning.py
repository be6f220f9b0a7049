"""Labels correct the scores of other pairs, and lopsided labels do little harm."""

import numpy as np
import pytest

from erduck.generators import dedupe_task, link_task
from erduck.inspection.review import review
from erduck.options import Options
from erduck.pairs import Labels, Pairs, Scored
from erduck.pipeline import find_links, fit
from erduck.pipeline.labels import record_labels
from erduck.pipeline.learning import TaughtMatcher
from erduck.tables import Table

OPTIONS = Options(relation="one_to_one")


@pytest.fixture(scope="module")
def job():
    a, b, matches = link_task("products", 1500, seed=2, noise=2)
    partner = np.full(len(a), -1)
    partner[matches.a] = matches.b
    return *fit(Table("a", a), Table("b", b), OPTIONS), partner


class Timid:
    """A matcher that ranks as well as another, but scores far too low."""

    def __init__(self, matcher, times=1000):
        self.times = times
        self.matcher, self.reach, self.untaught, self.explainer = matcher, matcher.reach, self, None

    def candidates(self):
        pairs = self.matcher.candidates().pairs
        return Scored(*pairs, self.score(pairs))

    def score(self, pairs):
        score = self.matcher.score(pairs)
        return score / (score + self.times * (1 - score))

    def relation(self):
        return "one_to_one"


def teach(task, matcher, partner, pairs):
    labels = Labels(*pairs, partner[pairs.a] == pairs.b)
    return TaughtMatcher(task, matcher, OPTIONS, record_labels(task, labels)), labels


def error(task, matcher, partner):
    """One minus F1, with no label enforced, so that only learning counts."""
    links = find_links(task, matcher, OPTIONS)
    return 1 - 2 * (partner[links.a] == links.b).sum() / (len(links.a) + (partner >= 0).sum())


def test_rounds_of_review_repair_a_miscalibrated_matcher(job):
    task, good, partner = job
    matcher = timid = Timid(good)
    asked, labels = np.zeros((2, 0), np.int32), None
    for _ in range(5):
        asked = np.hstack([asked, review(task, matcher, OPTIONS, 10, labels).pairs])
        matcher, labels = teach(task, timid, partner, Pairs(*asked))
    lost = error(task, timid, partner) - error(task, good, partner)
    assert lost > 0.05
    assert error(task, matcher, partner) - error(task, good, partner) < lost / 3


def test_lopsided_labels_do_little_harm(job):
    task, matcher, partner = job
    rows = np.flatnonzero(partner >= 0).astype(np.int32)
    matches = Pairs(rows, partner[rows].astype(np.int32))
    links = find_links(task, matcher, OPTIONS)
    false_links = links.take(partner[links.a] != links.b).pairs
    assert len(false_links.a) >= 5
    for pairs in (matches, Pairs(matches.a, np.roll(matches.b, 1)), false_links):
        assert error(task, teach(task, matcher, partner, pairs)[0], partner) < error(task, matcher, partner) + 0.02


def test_a_taught_score_is_the_same_alone_as_among_the_candidates(job):
    task, matcher, partner = job
    taught = teach(task, matcher, partner, review(task, matcher, OPTIONS, 20).pairs)[0]
    found = taught.candidates()
    changed = np.flatnonzero(found.score != matcher.candidates().score)
    assert len(changed) > 100
    for position in changed[:: len(changed) // 10]:
        assert taught.score(found.take([position]).pairs).tolist() == [found.score[position]]


def test_answers_teach_that_a_column_tells_things_apart():
    """Half of the likely pairs differ in their owner, which the matcher takes for noise and the user does not."""
    a, b, matches = link_task("companies", 600, seed=3, noise=0.5)
    rng = np.random.default_rng(0)
    owners = [rng.choice(["north", "south", "east", "west"], 600) for _ in "ab"]
    owners[1][matches.b[::2]] = owners[0][matches.a[::2]]
    tables = (Table("t", rows.append_column("desk", [own])) for rows, own in zip((a, b), owners, strict=True))
    task, matcher = fit(*tables, OPTIONS)
    partner, is_same = np.full(600, -1), owners[0][matches.a] == owners[1][matches.b]
    partner[matches.a[is_same]] = matches.b[is_same]
    taught = teach(task, matcher, partner, matches.take(slice(60)))[0]
    assert error(task, taught, partner) < error(task, matcher, partner) / 2


def test_new_matches_widen_the_search_within_one_table():
    table, clusters = dedupe_task("organisations", 600, seed=1, duplicate_share=0.95, largest=80, noise=2)
    task, matcher = fit(Table("t", table), None, Options())
    scores = matcher.candidates().score
    usual = np.median(scores[scores > 0.5])
    timid = Timid(matcher, usual / (1 - usual))  # so that it misses half of its matches, however sure they were
    timid.candidates = lambda: Timid.candidates(timid).take(slice(None, None, 4))
    asked = review(task, timid, Options(), 40).pairs
    labels = record_labels(task, Labels(*asked, clusters[asked.a] == clusters[asked.b]))
    found = TaughtMatcher(task, timid, Options(), labels).candidates()
    assert len(found.a) > 1.5 * len(timid.candidates().a)
    assert len(set(zip(*found.pairs, strict=True))) == len(found.a) and (found.a < found.b).all()
