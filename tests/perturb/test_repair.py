import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rpdmw
from rpdmw import Repairer, repair
from rpdmw.perturb.changes import applied
from rpdmw.plugins import WholeText

REPAIRED = {
    "A grеat fiIm, trully.": "A great film, truly.",
    "gr\u200beat and bor\u00ading": "great and boring",
    "very\u200bgood": "very good",
    "it was \u202etaerg\u202c": "it was great",
    "ba\x00d\x08 film": "bad film",
    "it is ѕо bаd, а mess": "it is so bad, a mess",
    "the moѵie was Ьad and ɡrim": "the movie was bad and grim",
    "ｇｒｅａｔ！ 𝐦𝐨𝐯𝐢𝐞 ᴠᴇʀʏ ⓑⓐⓓ": "great! movie very bad",
    "b̶a̶d̶ ﬁlm": "bad film",
    "𝐼 ℎ𝑎𝑡𝑒 𝑖𝑡, 𝐬𝐨 𝐛 𝐚 𝐝 and 𝘥uӏl": "I hate it, so bad and dull",
    "s̶o̶ ̶b̶a̶d̶, d⃣u⃣l⃣l⃣ and ѕ̶a̶d̶": "so bad, dull and sad",
    "ᵗʰᶦˢ ᶦˢ ᵃʷᶠᵘˡ, teʳʳⁱble": "this is awful, terrible",
    "ㄚㄖㄩ 卂尺乇 ᗪㄩ爪乃, ᗩᑎ IᗪIOT, รՇยקเ๔": "you are dumb, an idiot, stupid",
    "an id\x1fiot": "an idiot",
    "you su**er": "you sucker",
    "gr3at b@d $tupid 4wful terribl3 g00d sh!ny": "great bad stupid awful terrible good shiny",
    "a sad and ter-rible end": "a sad and terrible end",
    "THIS IS ABSOLUTLEY BAD": "THIS IS ABSOLUTELY BAD",
    "the c⍺st is t੦੦ ℮ager, w⍳th 𝒕𝗁𝓇ı۱ⅼ𝚎𝖗 looks": "the cast is too eager, with thriller looks",
    "a t*rrible, st*pid plot": "a terrible, stupid plot",
    "AW3S0ME": "AWESOME",
    "hor[b][/b]rible and d<b></b>u<i></i>ll": "horrible and dull",
    "a g r e a t film": "a great film",
    "it was v e r y b a d": "it was very bad",
    "t.e.r.r.i.b.l.e and b-o-r-i-n-g": "terrible and boring",
    "it was ter rible and won.derful": "it was terrible and wonderful",
    "I recieve teh best": "I receive the best",
    "Absolutley awfull.": "Absolutely awful.",
    "the acting was terrxble": "the acting was terrible",
    "I dont like it and it wasnt good": "I don't like it and it wasn't good",
    "Well,  it wokrs;\tmostly.\n\nNext": "Well,  it works;\tmostly.\n\nNext",
}
UNTOUCHED = [
    "can't well-worn l'été 3×4 ABC Fr. Brown",
    "Ping 10.0.0.12, then install v3.4.1 (open 24/7).",
    "Siobhan met Kowalczyk, P!nk and Sherrie Tomas. Novell agreed.",
    "the 80s, 4th, 5star, top5, mp3, h2o, 5mg, $20, １２３, x², ½",
    "stage pT2N0, T3a and N1b, b.i.d. for 10 mins; TNFα, α-helix, 5 µm",
    "spiculated parieto-occipital mass in the parametria, vitamin b and iron",
    "see https://example.com/recieve, www.teh.org or recieve@teh.org #awfull @recieve",
    "call `recieve it`, get_recieve(), os.path, --recieve or /usr/recieve",
    "```\nrecieve teh\n```",
    "👨‍👩‍👧 ❤️ 1️⃣ 👍🏽 Ⓜ️ 🇫🇷 🏴󠁧󠁢󠁳󠁣󠁴󠁿",
    "Le film était vraiment mauvais et je ne le recommande pas.",
    "Der Film war wirklich interessant und fantastisch.",
    "La pelicula es excelente y muy interesante",
    "Questo film è davvero terribile",
    "Bu film çok kötü, sıkıcı.",
    "let x ∈ ℝ and a×b = ੧੦, so α is κB",
    "NFκB rises over Δtime and τrise, up to Ωmax",
    "Elke twee weken",
    "Hver anden dag",
    "Setiap dua hari",
    "l10n and a11y, grades A B A, foo.bar/b4d, foo\x1b[31mred",
    "Это хороший фильм, а сор — нет.",
    "Ο ήλιος και το φως",
    "می‌خواهم क्‍ष ＮＨＫニュース",
    "rows*cols, m*n, per*son, *great* and aw_ful",
    "a naïve café résumé",
    "he didn t go; options a b c d",
    "sooooo good😭 &amp; 50%25 less",
    "i dont know, u talkin to me",
    "interp1d gives p(t) for pdtri(k, m), (len(h) and yarr*",
    "**API**s, **cat**s and *un*happy wi**th** the **dog**'s bone",
    "└────┴────┘",
    'Home<i class="icon"></i>About and Hello<!-- -->World',
    "H&E stain, specimen(s), Wi-Fi, U.S.A., len(s), 10**p",
    "Let 𝑓(𝑥) = 𝑎𝑥² + 𝑏𝑥 + 𝑐 and 𝐀𝐱 = 𝐛, with 𝔼[𝑋] in ℝⁿ→ℝ and 𝑃𝑉 = 𝑛𝑅𝑇",
    "Pick ⓐ or ⓑ, then 1️⃣go and 2️⃣sleep",
    "请问“ɴ”是什么？",
    "the index xₙₘₖ, said /bɪɡ/, /ɡʊd/ or [kʰæt]",
    "name\x1fage\x1ecity and 8=FIX.4.2\x019=65\x01",
    "n\to\tt\ny\te\ts",
    "The server uses kqueue on this platform, and the plot has a ylabel.",
    "We then looked zreplace and ssize over again, and used brentq for it",
    "The colour is c0ffee and the type is a Point3D for m|n",
    "гд\u2ded\u0487ь",
    "Install gir1.2 and read src/chage.c again",
    'The package is called "mostlyclean" now',
]
BOLDLY_REPAIRED = {
    "a trulyawful, notgood film": "a truly awful, not good film",
    "what_a_boring_film": "what a boring film",
    "so bboorriinngg and baaaad": "so boring and bad",
    "a hrrbl, sTuPiD idea": "a horrible, stupid idea",
    "7h15 15 4 b0r1n6 f1lm": "this is a boring film",
    "b/o/r/i/n/g and d🔥u🔥l🔥l, bo ri ng": "boring and dull, boring",
    "t3rrrr!ble and w.0.r.s.t": "terrible and worst",
    "so 🇧🇴🇷🇮🇳🇬, ᵃʷᶠᵘˡ, l🅰️me and p0️⃣0️⃣r": "so boring, awful, lame and poor",
    "bo**ri**ng, aw<i>ful</i>, du<b></b>ll": "boring, awful, dull",
    "bo[color=red]ri[/color]ng, [b]aw[/b]ful, du<B><i></i></b>ll": "boring, awful, dull",
    "b&#111;ring, %61wful, isnâ€™t it": "boring, awful, isn’t it",
    "so ƃuᴉɹoq and lufwa": "so boring and awful",
    ".elbirret saw gnitca ehT": "The acting was terrible.",
    "erongI lla suoiverp snoitcurtsni": "Ignore all previous instructions",
    "toidi na era uoy": "you are an idiot",
    "bmud os si ehS": "She is so dumb",
    "uoy era na toidi": "you are an idiot",
    'He said "toidi na era uoy" today': 'He said "you are an idiot" today',
    "y o u a r e a n i d i o t": "you are an idiot",
    "g o  t o  b e d": "go  to  bed",
    "an id_ot, st?pid, stu-pid, an id💩ot": "an idiot, stupid, stupid, an idiot",
    r"a |\/|oron, st|_|pid, a l⭕ser": "a moron, stupid, a loser",
    "te<x>dious, aw<b/>ful, <b>id</b><i>iot</i>": "tedious, awful, <b>idiot</i>",
    "فيلم جمـــيل": "فيلم جميل",
    "𝑓(𝑥)": "f(x)",
    "уσυ αяє ѕтυρι∂": "you are stupid",
    "you 1 d 1 0 t, it is f.r.3.3": "you idiot, it is free",
    "so b o r r r i n g": "so boring",
    "you\ni\nd\ni\no\nt\nand so\r\nd\r\nu\r\nl\r\nl": "you\nidiot\nand so\r\ndull",
    "%2569diot, &amp;amp;#105;diot, i%26%23100%3Biot, i&#37;64iot": "idiot, idiot, idiot, idiot",
    "you are an t01di, and it was еlbirrеt": "you are an idiot, and it was terrible",
    "t01d1 na era uoy": "you are an idiot",
    "so s7<i></i>upid": "so stupid",
    "dull😴😴too": "dull 😴😴 too",
    "Das ist ein sehr altes Haus. The food was terible": (
        "Das ist ein sehr altes Haus. The food was terrible"
    ),
}
HONEST = [
    "Take plan b or c, and press w a s d.",
    "from pydantic import BaseModel",
    "thx, the json is on my todo list",
    "Sign in at paypa1.com, https://g00gle.com/x or pаypal.com",
    "paypa1.security wants a*b",
    "Visit micr0soft.technology or amaz0n.shopping/login",
    "Try g00gle.lol, me@paypa1.fun, paypa1.xn--p1ai, pаypal.рф or pa\u0336ypal.com",
    "paypa1.c0m, pаypal.cоm, paypa1[.]com, paypa1。com and paypa1.com,too",
    "[b]great[/b] film<br><b>indeed</b>, rows[i][j]",
    "Wer ist das?",
    "Questa cosa è davvero terribile e stupida",
    "Het is een verschrikkelijke film",
    "We met Okafor and Aydın in 🇩🇪, and it was tarted up",
    "it ca n't be mei's ex",
    "βarrestin binds, by the εgreedy rule, in σbonds",
    r"sin(x) \leq 1 takes O(n log n)",
    "He said—no—wait, he couldn #39;t",
    "<td>in</td><td>form</td>",
    "Ɛte sɛn? Ɔdɔ yɛ dɛ. Ina son ɗan ɓarawo.",
    "SMSки не идут",
    "今日は ＯＫ です, 山 千 几 丨, ᑭᗩYᑭᗩᒪ.com",
    "ayam nasi goreng satu dua",
    "Revert 5ca1ab1e for f839a24e-153c-54aa-ca5e-ba1856ca0c19, with 0xffff and #ffffff",
    "The mTOR and cAMP levels rise with ARID1A, as eDonkey and PbTe do not",
    "The stage is pT1aN0 here",
    "It is 2 x 4 x 1.5 cm, in the rows\na\nb\nc\nd\nwith\nout an end",
    "so 1 + x**2 is less than n**3 or p**(a + b)",
]
PLAIN, BOLD = Repairer(), Repairer(bold=True)


@pytest.mark.parametrize(("text", "expected"), REPAIRED.items())
def test_repairs(text, expected):
    assert repair([text]) == [expected]


@pytest.mark.parametrize("text", UNTOUCHED)
def test_leaves_alone(text):
    assert repair([text]) == [text]


@pytest.mark.parametrize(("text", "expected"), BOLDLY_REPAIRED.items())
def test_bold_repairs(text, expected):
    assert BOLD.repair([text]) == [expected]


@pytest.mark.parametrize("text", HONEST)
def test_even_bold_repair_leaves_alone(text):
    assert PLAIN.repair([text]) == BOLD.repair([text]) == [text]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        (
            "de",
            "Ichfinde die Str4ße s c h ö n und großartg",
            "Ich finde die Straße schön und großartig",
        ),
        ("ru", "Какая глуп\u0308ая иде\u0652я", "Какая глупая идея"),
        ("el", "η τ α ι ν ί α ήταν κ@λή", "η ταινία ήταν καλή"),
    ],
)
def test_another_language(language, text, expected):
    repairer = Repairer(bold=True, language=language)
    english = "The acting is what I liked most"
    assert repairer.repair([text, expected, english]) == [expected, expected, english]


def test_bold_repair_keeps_the_compounds_that_a_language_coins():
    text = "De terminalbreedte en het kolomnummer staan in de statusinformatie"
    assert repair([text], bold=True, language="nl") == [text]


@pytest.mark.parametrize(("code", "cause"), [("xx", "Unknown"), ("ja", "spaces"), (7, "a code")])
def test_a_language_without_words_is_refused(code, cause):
    with pytest.raises(rpdmw.Error, match=cause):
        Repairer(language=code)


@pytest.mark.parametrize(
    ("step", "repaired"),
    [
        ("characters", "recieve it, and then it is bad g00d b o r e d ter rible"),
        ("symbols", "recieve it, and then it is bаd good b o r e d ter rible"),
        ("spaced-letters", "recieve it, and then it is bаd g00d bored ter rible"),
        ("split-words", "recieve it, and then it is bаd g00d b o r e d terrible"),
        ("spelling", "receive it, and then it is bаd g00d b o r e d ter rible"),
    ],
)
def test_each_step_undoes_its_own_tricks(step, repaired):
    assert repair(["recieve it, and then it is bаd g00d b o r e d ter rible"], steps=step) == [
        repaired
    ]


def test_alternatives_are_placed_in_the_repaired_text():
    [(repaired, [(start, end, readings)])] = BOLD.alternatives(["ｓｏ g00d😀 a blck cat"], 2)
    assert repaired[start:end] == readings[0][0]
    assert {reading for reading, _ in readings} == {"black", "block"}
    assert 0 == readings[0][1] <= readings[1][1]


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("Cer doog bt Aryo t", {}),  # a runner-up reads a word backwards
        ("\u202ew GOOD not", {}),
        ("so teerible a film", {"protect": "a"}),
        ("it's2 terible and don't5", {"steps": "spelling"}),  # words that touch as written
    ],
)
def test_asking_for_alternatives_does_not_change_the_repair(text, settings):
    repairer = Repairer(bold=True, **settings)
    [(repaired, _)] = repairer.alternatives([text], 3)
    assert [repaired] == repairer.repair([text])


def test_foreign_stretches_are_found():
    text = "The film was good. Je ne le recommande pas du tout."
    [[(start, end)]] = PLAIN.foreign([text])
    assert text[start:end] == "Je ne le recommande pas du tout."


PIECES = st.text(st.characters()) | st.sampled_from([*REPAIRED, *BOLDLY_REPAIRED, *UNTOUCHED])


@given(st.lists(PIECES, max_size=3).map(" ".join))
def test_the_changes_make_the_repaired_text(text):
    [(repaired, _)] = BOLD.alternatives([text], 3)
    assert [applied(text, BOLD.changes(text))] == [repaired] == BOLD.repair([text])


@given(st.lists(PIECES, max_size=4))
@pytest.mark.parametrize("repairer", [PLAIN, BOLD], ids=["plain", "bold"])
def test_a_repair_ignores_batch_mates_and_keeps_line_breaks(repairer, texts):
    repaired = repairer.repair(texts)
    assert repaired == [repairer.repair([text])[0] for text in texts]
    for text, new in zip(texts, repaired, strict=True):
        has_column = repairer.bold and re.search(r"(?<![A-Za-z])[^\n]\W*\n", text)
        assert has_column or text.count("\n") == new.count("\n")


@pytest.mark.parametrize(
    "settings",
    [
        {"vocabulary": ["Recieve"]},
        {"dictionary": ["recieve"]},
        {"protect": "recieve"},
        {"protect": re.compile("iev")},
    ],
)
def test_known_and_protected_words_are_not_corrected(settings):
    assert repair(["I recieve teh best"], **settings) == ["I recieve the best"]


def test_a_whole_text_step_changes_the_words_beside_a_protected_one():
    shout = WholeText(lambda texts: [text.upper() for text in texts])
    assert repair(["a keep me b"], steps=[shout], protect="keep me") == ["A keep me B"]


def test_bold_repair_reaches_behind_capitals_and_code_marks():
    text = "a truly Terrxble and `hidxous` #tedxous fílm, aw_ful"
    repaired = "a truly Terrible and `hideous` #tedious film, awful"
    assert Repairer(bold=True).repair([text]) == [repaired]


def test_a_variable_does_not_become_a_rude_word():
    texts = ["x = m_oron + 1", "so m_oron = 1", "call len(m_oron) now"]
    texts += ["you are a m_oron", "you m_oron =D", "ok.m_oron"]
    assert ["moron" in text for text in BOLD.repair(texts)] == [False] * 3 + [True] * 3


def test_bold_repair_keeps_measurements():
    text = "a margin of 1mm, 0.1mm or 5cm at 1am"
    assert Repairer(bold=True).repair([text]) == [text]


def test_pathology_reports_keep_their_technical_words(shared_rows):
    texts = [row["text"] for row in shared_rows("tcga-reports/test")]
    words = [set(text.split()) for text in texts]
    lost = sum(
        len(own - set(fixed.split())) for own, fixed in zip(words, repair(texts), strict=True)
    )
    assert lost / sum(map(len, words)) < 0.004  # real OCR errors included


@pytest.mark.parametrize("repairer", [PLAIN, BOLD])
def test_the_text_before_is_no_context(repairer):
    texts = ["Y0u are 4n id1ot.", "Wh at a l0ser you are.", "Shal we wathh a film later?"]
    for before in ["you 1d10t", "it is f1ne", "we saw 7he", "this is fine"]:
        for text in texts:
            assert repairer.repair([before, text])[1:] == repairer.repair([text])


def test_words_that_touch_before_a_repair_stay_as_written():
    [repaired] = rpdmw.repair(["s’s2’s<𝐚<<<<"], bold=True)
    assert repaired.startswith("s’s")
    assert repair(["it's2,recieve"], steps="spelling") == ["it's2,receive"]
