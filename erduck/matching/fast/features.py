"""What the fast matcher's networks read, declared once, by name.

A feature's sign is 1 if more of it can only speak for a match, -1 if only against, and 0 if it is a circumstance.
Where each of the two records has a figure, `most` and `least` make the feature the same for (x, y) and (y, x).
"""

from erduck.compiled import positions

# One field of a pair, each from 0 to 1. `anywhere` also counts what the other record has in another field.
FIELD = {
    "active": 0,  # either record has a value
    "level": 1,  # of agreement, in LEVELS steps; 0 where the values cannot be compared
    "both": 0,
    "equal": 1,
    "gram_cosine": 1,
    "gram_containment": 1,
    "edit_similarity": 1,
    "typing_error": 1,
    "words_most": 1,
    "words_least": 1,
    "exact_words": 1,  # without slips or abbreviations
    "near_word_count_most": 0,  # of two spellings of one word; two frequent ones are often two words
    "near_word_count_least": 0,
    "words_anywhere_most": 1,
    "words_anywhere_least": 1,
    "grams_anywhere": 1,
    "shared_mass": 1,
    "shared_numbers": 1,
    "rarest_shared": 1,
    "rarest_unshared_most": -1,
    "rarest_unshared_least": -1,
    "unshared_mass_most": -1,
    "unshared_mass_least": -1,
    "unshared_numbers_most": -1,
    "unshared_numbers_least": -1,
    "rarity_most": 0,
    "rarity_least": 0,
    "rare_agreement": 1,
    "near_in_rank": 1,
    "near_in_size": 1,  # by ratio, days or metres
    "other_marker": -1,  # another number, numeral or letter in the same place
    "other_word": -1,  # the rarity of another word in the same place
    "other_word_likeness": 1,
    "other_given_name": -1,
    "other_amount": -1,
    "extra_marker": -1,
    "extra_suffix": -1,  # 8A beside 8
    "moved_marker": -1,  # Flat 3, 5 High Street beside Flat 5, 3 High Street
    "one_marker": 0,  # alike but for one number, numeral, letter or amount
    "one_word": 0,  # alike but for one word
    "initials": 0,
    "best_item_most": 1,  # of a list, the item that the other record has most of
    "best_item_least": 1,
    "same_start": 1,
    "length": 0,
    "length_ratio": 0,
    "share_of_cosine": 1,  # the field's part in the similarity of the whole records
}
F = positions(FIELD)
LEVELS, LEVEL_STEP = 13, 21  # features are stored as bytes
# What the task's own pairs say about a field's level, as m and u do in Fellegi-Sunter: the share of each set of pairs
# that agree less, and the log of the ratio of two sets' shares at that level.
SHARES_BELOW = ("likely", "likely_by_others", "best_by_others", "top")
RATIOS = (("likely", "unlikely"), ("best_by_others", "random"), ("top", "unlikely"))

# What a field holds, whichever pairs match.
PROFILE = (
    "code", "quantity", "date", "position", "one_sided", "declared", "filled", "rarity", "repeats", "distinct",
    "most_repeated", "letters", "words", "numbers", "given_names", "mail", "lists", "spread", "year", "records",
    "fields", "within", "redundancy", "copies",
)  # fmt: skip
# How a field agrees, on average over each of these sets of pairs. Those chosen by the other fields alone keep a field
# from confirming itself. The best and the top pairs are chosen by rank, so they hold even if every logit is too low.
AGREEMENT = (
    "equal",
    "gram_cosine",
    "words_anywhere_most",
    "typing_error",
    "near_in_rank",
    "one_marker",
    "one_word",
    "rarest_unshared_least",
)
PAIR_SETS = ("random", "likely", "likely_by_others", "best_by_others", "top", "unlikely")
# Beside those means: how many pairs are in three of the sets, and what follows from agreeing in the field.
FIELD_COUNTS = (
    "pooled",
    "likely",
    "likely_by_others",
    "best_by_others",
    "compared",
    "others_agree",
    "match",
    "matched",
)
FIELD_STATISTICS = len(PROFILE) + len(AGREEMENT) * len(PAIR_SETS) + len(FIELD_COUNTS)

# One end of a pair, that is one of its records, beside that record's other pairs.
END = (
    "active",
    "logit",
    "competitor",  # the best other pair's logit
    "lead",
    "is_best",
    "other_matches",
    "claims",  # other records that have this one as their clear best
    "similarity",
    "similarity_lead",
    "similarity_above_fourth",
    "fourth_logit",
    "copies",
    "bests_above",  # the share of this side's records whose best pair has at least this logit
    "seconds_above",
    "decoy_share",  # of the bests and runners-up near this logit, the share that are runners-up
    "decoy_share_by_similarity",
    "above_top",  # the logit beside that of the side's surest tenth of best pairs
    "above_clear",  # beside those of the best pairs with a clear lead, in their standard deviations
    "similarity_above_top",
    "similarity_above_clear",
    "crowding",  # how many of the side's best pairs have about this logit
    "own_neighbours",  # likely matches of this record that the other lacks
    "neighbours_verdict",  # the other record's mean probability with this one's likely matches
    "neighbours_asked",
    "pattern_beaten",  # the share of the pairs with this pattern of agreement whose record has a far better one
    "pattern_decoy",  # that share beside the one that non-matches would have
)
# The two records as wholes. From `other_marker` on, each is the greatest in any field.
WHOLE_RECORDS = (
    "similarity", "containment", "coverage", "equal_fields", "rare_agreement", "other_marker", "other_word",
    "other_given_name", "extra_marker", "one_marker", "one_word", "other_date",
)  # fmt: skip
# The pair in context.
PAIR = (
    *WHOLE_RECORDS,
    "logit",
    "worst_effect",  # of one field on the logit
    "best_effect",
    "same_record",
    "near_twin",  # it differs in one token, in a task whose matches never differ so
    "common_neighbours",
    "neighbour_overlap",
    "similar_neighbours",
    "best_path",
    "transitivity",  # the neighbour overlap of the task's pairs near this logit
    "pairs_above",
    "density_slope",
    "essential_word_most",  # how reliably the task's matches keep a word that only this record has
    "essential_word_least",
    "dispensable_words",
    "pattern_share",  # the pairs with this pattern of agreement, beside the likely matches
    "pattern_likely",
    "pattern_best",
    "pattern_chained",  # the share of them that two likely matches join
    "pattern_overlap",
    "rarest_difference",  # how seldom the likely matches differ in a field as this pair does
    "rarest_token_difference",
    "rare_differences",
)
# The weightiest field in which a pair differs: some of its features, and some of its profile.
CONFLICT_FEATURES = (
    "gram_cosine", "edit_similarity", "typing_error", "words_most", "words_least", "words_anywhere_least",
    "shared_mass", "shared_numbers", "rarest_shared", "rarest_unshared_most", "rarest_unshared_least",
    "unshared_mass_most", "unshared_numbers_most", "unshared_numbers_least", "rarity_least", "near_in_size",
    "other_marker", "other_word", "other_word_likeness", "other_given_name", "other_amount", "extra_marker",
    "initials", "best_item_least", "same_start", "length", "exact_words", "near_word_count_most",
    "near_word_count_least",
)  # fmt: skip
CONFLICT_PROFILE = ("code", "quantity", "date", "mail", "given_names", "repeats", "words", "numbers")
# With them: the kind of difference (5), the number and the weight of the fields that differ and how rare this kind is
# among matches (3), the field's weight and how rare each kind is (10), and what its level looks up.
CONFLICTS = 18 + len(CONFLICT_FEATURES) + len(CONFLICT_PROFILE) + len(SHARES_BELOW) + len(RATIOS)
# One table's records, and their best pairs.
SIDE = (
    "within", "records", "size_ratio", "copies", "matched", "matched_twice", "claimed_twice", "clear",
    "best_similarity", "match_similarity", "doubt", "degree", "transitivity", "fields", "matches", "with_token",
    "with_other", "weakest",
)  # fmt: skip
