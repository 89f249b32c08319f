"""The words that stand for a missing value, in every format and role."""

MISSING_WORDS = frozenset(
    ["", "\\n", "null", "none", "nan", "nat", "na", "n/a", "#n/a", "<na>", ".", "#null!"]
)
"""Text is stripped of its padding and put in lower case before it is compared with these."""

ALSO_NAMES = frozenset(["na", "none"])
"""Namibia is `NA`, and a plan or a complication may be `None`. As slices, these are names."""

NOT_NAMES = MISSING_WORDS - ALSO_NAMES


def is_word(value: object, words: frozenset[str]) -> bool:
    return isinstance(value, str) and value.strip().lower() in words
