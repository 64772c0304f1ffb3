"""Tables, functions, protection, and a user's own word files."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rpdmw
from rpdmw.cli import main
from rpdmw.perturb.protection import Protection
from rpdmw.perturb.word_files import read_dictionary, read_synonyms
from rpdmw.plugins import WholeText

GERMAN_WORDS = Path("/usr/share/dict/ngerman")
GERMAN_THESAURUS = Path("/usr/share/mythes/th_de_DE_v2.dat")


@pytest.fixture
def file(tmp_path):
    def write(content):
        (tmp_path / "words").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "words"

    return write


def test_importing_rpdmw_is_enough_to_reach_a_whole_text_step():
    step = "rpdmw.plugins.WholeText(lambda texts: [text.upper() for text in texts])"
    code = f"import rpdmw; print(*rpdmw.repair(['not good'], steps=[{step}], protect='not'))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "not GOOD\n"


def test_a_function_is_called_once_a_batch_with_draws_of_its_own():
    calls = []

    def number(sites):
        calls.append(len(sites))
        return [str(site.random()) for site in sites]

    perturber = rpdmw.Perturber([number], seed=0)
    together = perturber.perturb(["one two", "three"], k=1, replicates=4)
    assert calls == [8]
    assert len({variant for variants in together for variant in variants}) == 8
    assert perturber.perturb(["three"], k=1, replicates=4) == together[1:]


def test_tables_repair():
    words = {"colour": {"hue": 1, "color": 2}, "ain’t": "is not"}
    assert rpdmw.repair(["COLOUR ain't"], steps=words) == ["COLOR is not"]
    letters = rpdmw.CharacterTable({"rn": "m"})
    assert rpdmw.repair(["a rnodern barn, xrnx"], steps=[letters]) == ["a modern barn, xrnx"]


def test_a_key_may_be_any_phrase():
    table = {"gr8": "great", "w/o": "without", "no cap": "honestly", "😭": "sad"}
    repaired = rpdmw.repair(["Gr8 w/o it, no  cap😭 gr8ful x.org/gr8"], steps=table)
    assert repaired == ["Great without it, honestly sad gr8ful x.org/gr8"]
    variants = rpdmw.Perturber([table]).perturb(["gr8 w/o it, no cap 😭"], 9, 1)
    assert variants == [["great without it, honestly sad"]]


def test_a_step_can_see_whole_texts_but_not_change_what_is_protected():
    step = WholeText(lambda texts: [text.replace("not bad", "good") for text in texts])
    repairer = rpdmw.Repairer([step], protect="Not Bad Inc")
    assert repairer.changes("not bad Inc is not bad") == [(15, 22, "good")]


def test_a_plus_adds_to_the_defaults():
    assert rpdmw.Settings(repairs="+spelling").repairs[:2] == ("spelling", "characters")
    assert rpdmw.repair(["grt, g00d"], steps=[{"grt": "great"}, "+symbols"]) == ["great, good"]


PHRASE = st.lists(st.text("abA.-", min_size=1, max_size=3), min_size=1, max_size=3).map(" ".join)


@given(st.lists(PHRASE, max_size=6), st.lists(PHRASE, max_size=4).map(" ".join))
def test_protection_covers_exactly_the_phrases(phrases, text):
    expected = {
        at
        for phrase in phrases
        for match in re.finditer(rf"(?<!\w)(?=({re.escape(phrase)})(?!\w))", text, re.I)
        for at in range(*match.span(1))
    }
    assert {at for span in Protection(phrases).spans(text) for at in range(*span)} == expected


@pytest.mark.parametrize(
    "content",
    [
        "Bär 1000\nschön 10\n",
        "\ufeffword,count\r\n# mine\r\nBa\u0308r,1000.0\r\n,\r\nschön,1E+01\r\n",
        'sep=;\n"Bär";"1000"\nschön\t10',
    ],
)
def test_dictionaries_with_counts(file, content):
    assert read_dictionary(file(content)) == {"bär": 7.5, "schön": 5.5}


def test_a_hunspell_dictionary(file):
    assert read_dictionary(file("2\n  a comment\nBär/NS po:noun\nschön")).keys() == {"bär", "schön"}


@pytest.mark.parametrize(
    "content",
    [
        "schön,hübsch,fein\n",
        "Word;Synonym\r\nschön;hübsch\r\nschön; fein;\r\n",
        "schön\thübsch\tfein",
        "word,synonyms\nschön,hübsch,fein",
        "word,synonym,score\nschön,hübsch,0.9\nschön,fein,0.7",
        '"Term";"Part of speech";"Synonyms"\nschön;adj;"hübsch, fein"',
        "score,synonym,word\n0.9,hübsch,schön\n0.7,fein,schön",
        "schön\thübsch; fein",
        "UTF-8\nschön|2\n-|hübsch (ugs.)|schön\n(adj)|fein|hässlich (antonym)\n#|1\n-|Raute\n",
    ],
)
def test_synonym_files(file, content):
    assert read_synonyms(file(content)) == {"schön": ["hübsch", "fein"]}


@pytest.mark.parametrize(
    ("read", "content", "cause"),
    [
        (read_dictionary, "gut\nzwei Wörter", "line 2"),
        (read_dictionary, "gut;1.200", "line 1"),
        (read_dictionary, b"B\xe4r", "not UTF-8"),
        (read_dictionary, "# nothing\n", "no words"),
        (read_synonyms, "gut,fein\nallein", "line 2"),
    ],
)
def test_a_bad_file_names_the_cause(file, read, content, cause):
    with pytest.raises(rpdmw.Error, match=cause):
        read(file(content))


@pytest.mark.skipif(
    not (GERMAN_WORDS.exists() and GERMAN_THESAURUS.exists()), reason="needs wngerman and mythes-de"
)
def test_german(capsys):
    text = "Der Film war wirklcih großartg, aber zu lang."
    assert main(["repair", "--dictionary", str(GERMAN_WORDS), text]) == 0
    assert capsys.readouterr().out == "Der Film war wirklich großartig, aber zu lang.\n"
    perturber = rpdmw.Perturber("synonym", seed=0, synonyms=GERMAN_THESAURUS)
    assert "Rasch" in perturber.perturb(["Schnell"], k=1, replicates=2000)[0]
