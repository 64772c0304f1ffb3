"""What the decoder charges for each trick, in powers of ten: a cost of 2 is 100 times less likely.

A reading is taken when its words' frequencies, less these costs, beat the text as written.
"""

BOLD = {
    "prior": 0.0,  # that a word was disguised at all
    "again": 0.3,  # the share of its cost that a trick has when a word repeats it
    "accent": 1.3,
    "mask": 1.2,  # f*lm
    "spelt": 0.5,  # f i l m
    "separator": 2.5,  # fi.lm
    "join": 3.3,  # fi lm
    "split": 2.3,  # badfilm
    "compound": 0.311,  # more for that, where the first word may be the head of a compound
    "doubled": 1.3,
    "stretch": 0.5,
    "shortened": 0.5,  # a stretch stands for one letter, where it could be two
    "second_slip": 0.7,
    "vowel": 1.2,  # each further one that is left out
    "reversed": 3.0,
    "name": 1.5,  # a guess at what has a capital
    "rough": 0.5,  # a wrong or a needless letter, beside the slip's own cost
    "doubtful": 1.2,  # the same in a word that is short, or that people do write
    "listed": 0.0,  # any respelling of a word that people do write
    "informal": 1.0,  # no dictionary has the word that is read
    # Added to the frequency of the word as written, by its kind.
    "unlisted": 0.0,
    "attested": 0.3,
    "rare": 1.3,
    # Added to the frequency of the word that is read.
    "rude": 1.2,
    "modelled": 0.3,
    # Weights on what the neighbours tell.
    "context": 0.8,
    "foreign": 1.5,
    "jargon": 0.7,
    # The search drops readings that fall this far behind, or under this Zipf frequency.
    "slack": 2.0,
    "least": -2.5,
}
PLAIN = BOLD | {"prior": 2.4, "slack": 1.0, "jargon": 2.5, "listed": 9.0}

# What is written, and the cost of each thing that it may stand for, the likeliest first.
STAND_INS: dict[str, dict[str, float]] = {
    "0": {"o": 1.0},
    "00": {"u": 2.2},
    "1": {"i": 1.2, "l": 1.5},
    "2": {"z": 2.5},
    "3": {"e": 1.2},
    "4": {"a": 1.2},
    "5": {"s": 1.3},
    "6": {"g": 1.8, "b": 2.2},
    "7": {"t": 1.4},
    "8": {"b": 1.8},
    "9": {"g": 1.8},
    "@": {"a": 1.0, "o": 2.5, "u": 2.8},
    "$": {"s": 1.0},
    "!": {"i": 1.4, "l": 2.5},
    "+": {"t": 2.0},
    "(": {"c": 2.2},
    "()": {"o": 2.0},
    "<": {"c": 2.5},
    "|": {"l": 1.8, "i": 1.8},
    "|<": {"k": 1.5},
    "|)": {"d": 1.5},
    "|-|": {"h": 1.0},
    "|_|": {"u": 1.0},
    "|\\|": {"n": 1.0},
    "|\\/|": {"m": 1.0},
    "/\\": {"a": 1.5},
    "/\\/\\": {"m": 1.0},
    "\\/": {"v": 1.5},
    "\\/\\/": {"w": 1.0},
    "I": {"l": 1.0},
}
# Only bold repair reads letters as others.
RESPELLINGS: dict[str, dict[str, float]] = {
    "8": {"ate": 2.2, "eat": 2.2},
    "l": {"i": 2.8},
    "v": {"u": 2.5},
    "vv": {"w": 2.0},
    "rn": {"m": 3.0},
    "ph": {"f": 2.5},
    "q": {"g": 2.5},
    "cc": {"ck": 2.5},
    "oo": {"u": 2.5},
    "x": {"ck": 3.0},
    "z": {"s": 2.2},
}
# The cost of a mark that honestly stands between two words, with no space.
INNER_MARKS = {"'": 1.0, "-": 1.5, "—": 2.0, "–": 2.5, ".": 3.0, ",": 3.0, "/": 3.0}
