"""The extra round of `semantic := true`: SBERT neighbours join the pairs, and a network weighs SBERT's cosine."""

import numpy as np

from erduck.matching.fast.context import best_of
from erduck.matching.fast.rounds import Rounds, Step
from erduck.matching.fast.sheet import Sheet
from erduck.selection.semantic import SemanticIndex
from erduck.tables import Floats

_NEIGHBOURS = 5
_SYNONYM_COSINE, _CLEAR_LEAD = 0.7, 0.65
_FEATURES = {"odds": 1, "cosine": 1, "closest": 1, "synonym": 1, "cosine_lead_first": 1, "cosine_lead_second": 1}


def semantic_step(rounds: Rounds, index: SemanticIndex, k: int | None = None) -> Step:
    """The step that follows the last of the usual ones."""
    space = rounds.space
    rounds.admit(space.positions(index.neighbours(k or _NEIGHBOURS)))

    def cosine(sheet: Sheet) -> Floats:
        return index.cosine(space.records(sheet.pairs))

    context = rounds.context_step("semantic", any_lift=True)  # a synonym's spelling says nothing for it
    best = best_of(rounds.sheet, cosine(rounds.sheet), len(space.task.cells), 0)
    usual = float(np.median(best.second[space.sides[0]])) if len(rounds.sheet.x) else 0.5  # of a runner-up

    def features(sheet: Sheet) -> Floats:
        own = cosine(sheet)
        leads = np.tanh(6 * (own - [best.rival(sheet.x, sheet.y), best.rival(sheet.y, sheet.x)]))
        if space.task.within:
            leads.sort(axis=0)
        closeness = np.clip((own - usual) / (1.05 - usual), -2, 1)
        synonym = np.maximum(leads, 0).prod(axis=0) * np.maximum(own - sheet.comparison.likeness(), 0) * 3
        return np.vstack([context.features(sheet), sheet.odds / 4, own, closeness, synonym, leads])

    def settle(sheet: Sheet, odds: Floats, features: Floats) -> Sheet:
        own, leads = features[-5], features[-2:]
        # Few lessons hold synonyms or translations, so the network cannot be left to find them.
        is_synonym = (leads.min(axis=0) > _CLEAR_LEAD) & (sheet.comparison.likeness() < 0.5)
        odds = np.where(is_synonym, np.maximum(odds, 8 * (own - _SYNONYM_COSINE)), odds)
        # Within one table meaning only adds: the rivals that it brings are often matches themselves.
        return context.settle(sheet, np.maximum(odds, sheet.odds) if space.task.within else odds, features)

    return Step(context.name, context.signs | _FEATURES, features, settle)
