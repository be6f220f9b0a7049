"""er_evaluate, which is all SQL."""

from erduck.bridge.declarations import sql_function
from erduck.bridge.parameters import Listing, Option

_FORMS = "pairs (`a_id, b_id`) or clusters (`id` and one of `entity_id`, `cluster_id`, `cluster`)"

sql_function(
    "er_evaluate",
    "Compares a result with the truth, pair by pair. One row: precision, recall, f1 (from 0 to 1, NULL where there is "
    "nothing to count), true_positives, false_positives, false_negatives.",
    "WITH found AS (FROM er_link('crm', 'billing'))\nFROM er_evaluate('found', 'known_links')",
    [
        Listing("found", f"The result: {_FORMS}.", ()),
        Listing("truth", "The truth, in either form. Pairs with a NULL id or a false `is_match` do not count.", ()),
        Option(
            "within", bool, False, "Both sides of each pair are rows of one table, so that their order does not matter."
        ),
    ],
    family="evaluate",
)
