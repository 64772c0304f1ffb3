"""Keyboard slips, OCR confusions and look-alike letters. Each edit changes one place in a word."""

import math

import rpdmw
from rpdmw.plugins import Register

# Each row, and how far its first key lies to the right of Q, in key widths.
QWERTY = {"qwertyuiop": 0.0, "asdfghjkl": 0.25, "zxcvbnm": 0.75}
REACH = 1.3

# What is printed, then what a scanner reads in its place; likelier readings come first.
OCR_READINGS = """
    a o e s    b h 6      c e o      d cl a     e c o a    f t r      g q 9      h b li n
    i l 1 j    l 1 I i    m rn nn    n ri u r   o 0 c a    p o        q g        r t n
    s 5 a      t l f r    u n ii     v y u      w vv       y v        z 2        rn m
    cl d       in m       ni m       li h       ri n       B 8 R      C G        D O 0
    E F        F E P      G C 6      H II N     I l 1      L I        M N        N M H
    O 0 D Q    P F R      R P K      S 5        T I 7      U LI V     V Y        Z 2
"""

# Cyrillic and Greek letters that most fonts draw like the Latin one.
LOOKALIKES = """
    a а    c с ϲ    d ԁ    e е    h һ    i і    j ј ϳ    o о ο    p р    q ԛ    s ѕ    v ν
    w ԝ    x х    y у    A А Α    B В Β    C С    E Е Ε    H Н Η    I І Ι    J Ј    K К Κ
    M М Μ    N Ν    O О Ο    P Р Ρ    S Ѕ    T Т Τ    X Х Χ    Y Υ    Z Ζ
"""

Table = dict[str, dict[str, float]]


def _read(entries: str) -> Table:
    """Two or more spaces part the entries. Each reading weighs half of the one before."""
    groups = filter(None, (entry.split() for entry in entries.split("  ")))
    return {key: {new: 0.5**rank for rank, new in enumerate(rest)} for key, *rest in groups}


def _keyboard() -> Table:
    places = {
        letter: (offset + column, row)
        for row, (letters, offset) in enumerate(QWERTY.items())
        for column, letter in enumerate(letters)
    }
    table: Table = {}
    for letter, place in places.items():
        near = [key for key in places if 0 < math.dist(place, places[key]) < REACH]
        hit = {key: 1 / len(near) for key in near}
        grazed = {letter + key: 0.3 / len(near) for key in near}
        table[letter] = hit | grazed | {letter * 2: 0.2}
        table[letter.upper()] = {new.upper(): weight for new, weight in table[letter].items()}
    return table


def _reversed(table: Table) -> Table:
    result: Table = {}
    for printed, readings in table.items():
        for reading, weight in readings.items():
            result.setdefault(reading, {})[printed] = weight
    return result


KEYBOARD = rpdmw.CharacterTable(_keyboard())
OCR = rpdmw.CharacterTable(_read(OCR_READINGS))
LOOKALIKE = rpdmw.CharacterTable(_read(LOOKALIKES))
UNDO_OCR = rpdmw.CharacterTable(_reversed(_read(OCR_READINGS)))


@rpdmw.hookimpl
def rpdmw_register_perturbations(register: Register) -> None:
    register("keyboard", KEYBOARD)
    register("ocr", OCR)
    register("lookalike", LOOKALIKE)


@rpdmw.hookimpl
def rpdmw_register_repairs(register: Register) -> None:
    register("ocr", UNDO_OCR)
