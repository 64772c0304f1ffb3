"""What no edit may touch: stages, doses and sizes, laterality and negation."""

import re

# OCR reads the 0 of pN0 as an O.
_TNM = r"(?:T(?:[0-4XxO]|is|a)|N[0-3XxO]|M[01XxO])(?:[a-d][12]?|mic?)?"
# After its first letter: a pattern that starts with a set of characters is several times as quick.
_STAGE = (
    r"(?:(?<=T)(?:[0-4XxO]|is|a)|(?<=N)[0-3XxO]|(?<=M)[01XxO])(?:[a-d][12]?|mic?)?"
    rf"(?:[ycpra]{{0,2}}{_TNM})*\b|(?<=p[TNM])(?:NM)?\b"
)
GRADINGS = "stage grade level gleason figo fuhrman clark"
GRADES = [
    f"{numeral}{letter}"
    for numeral in ("I", "II", "III", "IV", "V", "VI", "VII")
    for letter in ("", "a", "b", "c", "a1", "a2", "b1", "b2", "c1", "c2")
]
UNITS = """
    mg mcg µg μg ug ng kg ml dl cm mm µm μm gy cgy mci meq mmol gram grams milligram milligrams
    microgram micrograms milliliter milliliters centimeter centimeters millimeter millimeters
"""
# These count only after a number, as some are common without one.
_AFTER_NUMBER = "|".join(UNITS.split()) + "|x|by|to|of|out of|in|inch|inches|percent|units?|gms?"
_AMOUNT = rf"(?<=\d)[\s.-]{{0,4}}(?i:{_AFTER_NUMBER}|g|l|m|u|cc|iu)(?![^\W\dx])"
STAGES_AND_AMOUNTS = re.compile(rf"[TNM0-9](?:{_STAGE}|{_AMOUNT})")
LATERALITY = """
    left right lt rt bilateral bilaterally unilateral ipsilateral contralateral midline
    lul lll rul rml rll luq llq ruq rlq
"""
NEGATION = """
    no not non nor none neither never cannot without negative neg absent absence denies denied
    free uninvolved unremarkable positive isn't wasn't aren't weren't doesn't don't didn't can't
"""
NEGATING_PHRASES = """
    no evidence of, no evidence for, without evidence of, no sign of, no signs of, negative for,
    positive for, free of, free from, clear of, absence of, rule out, ruled out, not identified,
    not seen, not present, not involved, not detected, none identified, cannot be assessed
"""

PROTECTED: tuple[str | re.Pattern[str], ...] = (
    STAGES_AND_AMOUNTS,
    *GRADES,
    *(
        f"{grading}{ending}{noun}"
        for grading in GRADINGS.split()
        for ending in ("", "s", "'s")
        for noun in ("", " score", " pattern")
    ),
    *f"{UNITS} {LATERALITY} {NEGATION}".split(),
    *NEGATING_PHRASES.split(","),
)
