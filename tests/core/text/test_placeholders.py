"""The grammars of placeholders against the programs that read them, and the guess."""

import random
import re
import shutil
import string
import subprocess

import pytest

from mtfarm.core.documents.segments.format_strings import FormatString
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.format_arguments import differing_arguments, is_positional
from mtfarm.core.text.masking import ATOM, Masked, mask, unmask
from mtfarm.core.text.placeholders import Placeholder, grammar_of_file, grammar_of_flags
from mtfarm.core.text.placeholders.dates import is_date_format
from mtfarm.core.text.placeholders.printf import numbered
from mtfarm.core.text.rules import TextRules
from mtfarm.core.text.segments import segment
from mtfarm.core.translate.check import Check
from mtfarm.core.translate.engine import Carries, Hypothesis
from mtfarm.core.translate.glossary import Glossary
from mtfarm.core.translate.pipeline import translate_lines
from mtfarm.core.translate.tag_repair import is_intact, repair

#: For each flag, a message's placeholders and, after `||`, its other signs. Bars divide them.
GETTEXT = {
    "c": "%ls|%lg|%-*.*f|%'d|% d|%<PRIu64>|%zu|%#08llx|%m||%%|%%s",
    "objc": "%@|%lld|%.2f||%%",
    "python": "%(name)s|%(a b)-5.1f|%(n)r||%%",
    "python-brace": "{0}|{name}|{a.b[c]:{width}}||{{|}}|{{name}}",
    "java": "{0}|{1,number,#.##}|{2,date,short}||''|'{'|'{0}'",
    "java-printf": "%,d|%s|%<s|%tY|%n|%(.2f||%%",
    "csharp": "{0}|{1,-10}|{2:N2}||{{|}}",
    "javascript": "%s|%j|%05.1f||%%",
    "ruby": "%{name}|%<count>d|%-5<x>.2f||%%",
    "php": "%s|%'*10d|%05.2f|%b||%%",
    "perl": "%s|%vd|%*d|%lld||%%",
    "perl-brace": "{name}|{n_2}||{|}|{a b}",
    "awk": "%s|%*d|%c||%%",
    "lua": "%q|%5.1f|%s||%%",
    "tcl": "%s|%ld|%*d||%%",
    "elisp": "%S|%s|%-5d||%%",
    "librep": "%S|%^5d||%%",
    "object-pascal": "%s|%-8.2f|%D||%%",
    "boost": "%1%|%2$s|%|3$5d|||%%",
    "gcc-internal": "%qs|%q+D|%<int%>|%wd|%.*s|%m||%%",
    "gfc-internal": "%s|%L|%C|%ld||%%",
    "smalltalk": "%1|%2||%%",
    "ycp": "%1|%2||%%",
    "qt": "%1|%L2|%10||%|50%",
    "qt-plural": "%n|%Ln||%",
    "kde": "%1|%2|%3||%",
    "kde-kuit": "%1|<nl/>||%|&lt;",
    "sh": "$name|${HOME}||%",
    "lisp": "~A|~5,'0D|~:@P|~%||~~",
    "scheme": "~a|~s|~%||~~",
}
EN_DE = Convention("en", "de")
SIGNS = [*"%{}'$~<:", "%%", "''", "% d", "%s", "%1", "%n", "{0}", "{x}", "{}", "$x", "0", "word"]


def grammar(*flags):
    return grammar_of_flags(f"{flag}-format" for flag in flags)


def sample(flag):
    """Return the flag's placeholders, and a message that has them and its other signs."""
    own, _, others = GETTEXT[flag].rpartition("||")
    placeholders = own.replace("%|3$5d|", "\0").split("|")
    placeholders = [text.replace("\0", "%|3$5d|") for text in placeholders]
    return placeholders, "Copy " + " and ".join([*placeholders, *others.split("|")]) + " now."


def damaged(text, chance):
    words = [word for word in text.split() for _ in range(chance.choice([0, 1, 1, 1, 2]))]
    words += chance.choices(SIGNS, k=3)
    chance.shuffle(words)
    return "".join(word + chance.choice(["", " "]) for word in words)


@pytest.mark.parametrize("flag", GETTEXT)
def test_each_placeholder_is_parsed_and_protected_whole(flag):
    placeholders, message = sample(flag)
    parts = grammar(flag).parse(message)
    assert [part.text for part in parts if isinstance(part, Placeholder)] == placeholders
    coded = FormatString(message, grammar(flag))
    assert not set(mask(coded.text).text) & set(string.ascii_letters) - set("Copy and now b")
    assert coded.restore(coded.text) == message
    assert grammar(flag).parse(coded.restore(coded.text + "!")) == [*parts[:-1], parts[-1] + "!"]


def test_msgfmt_accepts_whatever_an_engine_answers():
    if not shutil.which("msgfmt"):
        pytest.skip("needs GNU gettext")

    def entry(flag, source, target):
        context = chance.getrandbits(64)
        return f'#, {flag}-format\nmsgctxt "{context}"\nmsgid "{source}"\nmsgstr "{target}"\n\n'

    def msgfmt(entries):
        header = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n\n'
        command = ["msgfmt", "--check-format", "--output-file=/dev/null", "-"]
        return subprocess.run(command, input=header + entries, capture_output=True, text=True)

    chance, drafts, broken = random.Random(0), "", ""
    for flag in GETTEXT:
        coded = FormatString(message := sample(flag)[1], grammar(flag))
        broken += entry(flag, message, "Nothing")
        for _ in range(100):
            draft = coded.restore(damaged(coded.text, chance))
            assert coded.accepts(draft), (flag, draft)
            drafts += entry(flag, message, draft)
    assert msgfmt(drafts).stderr == ""
    # It does check all these messages, which it would not if it found them invalid.
    assert len(set(re.findall(r"<stdin>:(\d+)", msgfmt(broken).stderr))) == len(GETTEXT)


def test_python_formats_each_answer():
    chance, values = random.Random(1), {"name": "Ann", "n": 3}
    percent = FormatString("%s is 100%% %*d", grammar("python"))
    braces = FormatString("{{{name!r}}} has {n:>{n}} {}", grammar("python-brace"))
    for _ in range(300):
        assert "Ann" in percent.restore(damaged(percent.text, chance)) % ("Ann", 4, 5)
        assert "'Ann'" in braces.restore(damaged(braces.text, chance)).format(0, **values)


def test_pythons_braces_are_parsed_as_python_does():
    chance, valid = random.Random(2), 0
    for _ in range(3000):
        text = "".join(chance.choices(["{", "}", "{", "}", "a", "!r", ":", ".b", " "], k=6))
        try:
            expected = list(string.Formatter().parse(text))
        except ValueError:
            assert not grammar("python-brace").fit(text)
            continue
        if grammar("python-brace").fit(text):
            parts, valid = grammar("python-brace").parse(text), valid + 1
            literal = "".join(part for part in parts if isinstance(part, str))
            assert literal == "".join(own[0] for own in expected)
            fields = [part for part in parts if isinstance(part, Placeholder)]
            assert len(fields) == sum(own[1] is not None for own in expected)
    assert valid > 400


@pytest.mark.parametrize(
    ("file", "message", "line", "answer", "expected"),
    [
        ("a.properties", "It''s {0}", "It's {0}", "C'est {0} {}", "C''est {0} '{}'"),
        ("a.properties", "Open {0}", "Open {0}", "d''ouvrir {0}", "d''ouvrir {0}"),
        ("a.properties", "%s is 5%%", "%s is 5%", "%s: 5 %", "%s: 5 %%"),
        ("a.arb", "It's {n}", "It's {n}", "C'est l'{n}", "C'est l''{n}"),
        ("a.arb", "'{'a'}' {n}", "{a} {n}", "{n} {a}", "{n} '{'a'}'"),
        ("a.ftl", 'A {"{"} { $n }', "A { { $n }", "{ $n } {", '{ $n } {"{"}'),
        ("a.ftl", "{ F($n, a: 2) } s", "{ F($n, a: 2) } s", "s", "s { F($n, a: 2) }"),
        ("en.json", "{{- a}} $t(b)", "{{- a}} $t(b)", "$t(b) {{ {{- a}}", "$t(b) { { {{- a}}"),
        ("messages.json", "Only $1", "Only {{$1}}", "Nur {{$1}}, $2", "Nur $1, $ 2"),
        ("lang/a.php", "The :a", "The {{:a}}", "Das {{:a}} :feld", "Das :a : feld"),
        ("res/strings.xml", "%1$s: %2$d", "%1$s: %2$d", "%2$d% %1$s", "%2$d%% %1$s"),
        ("A.strings", "%@ has %#@x@", "%@ has %#@x@", "%#@x@ bei %@", "%@ bei %#@x@"),
        ("a.ts", "%1 of %2", "%1 of %2", "%2 %50 %1", "%2 % 50 %1"),
        ("a.c", "%sready", "{{%s}}ready", "{{%s}}bereit", "%sbereit"),
        ("a.c", "Use %%s for %s", "Use %s for {{%s}}", "{{%s}}: %s", "%s: %%s"),
        ("a.c", "Use %%%% in %s", "Use %% in %s", "%s: %%", "%s: %%%%"),
        ("a.c", "%s in %s\n%d", "%s in %s\n%d", "%2$s: %1$s\n%d", "%2$s: %1$s\n%3$d"),
        ("a.c", "No %s.", "No %s.", "KEIN %S.", "KEIN %s."),
    ],
)
def test_an_engine_reads_plain_text_and_its_answer_is_escaped(
    file, message, line, answer, expected
):
    coded = FormatString(message, grammar_of_file(message, file))
    assert (coded.text, coded.restore(answer)) == (line, expected)


def test_the_flags_or_the_file_choose_the_grammar():
    assert grammar_of_flags(["fuzzy", "no-c-format", "no-wrap"]) is None
    assert grammar("c").fit("Up 100%") is None
    both = grammar("python", "python-brace").fit("%(a)s {b}")
    assert FormatString("%(a)s {b}", both).restore("{b} %(a)s % {") == "{b} %(a)s %% {{"
    assert grammar("c", "qt").fit("%1 of %2") == grammar("qt")
    assert FormatString("100% done", grammar("c")).text == "100{{% done}}"
    assert grammar_of_file("{0}", "app", "javaPropertyResourceBundle") == grammar("java")
    for message in "It's 100% sure", "Don't":
        assert grammar_of_file(message, "a.properties") is None
    assert numbered("%s%% %2$s %1$d %1$s") == "%1$s%% %3$s %2$d %4$s"


GUESSED = r"""
    %ls %lg %lld %I64u %'d %-+5.2f %2$*1$d %L1 %Ln %<name>s %<n>.2f %<PRIu64> %{name} %#@files@
    %1$#@files@ %1$tY %qs %<int%> %-d %name %name% {$count} {0,-10} {0,choice,0#no|1#one} $1
    $NAME$ :field $t(common.page) $t(a,{"n":{{n}}}) <0> #cats #été #2020vision #NAME# @garden
    @a.b@c.social :cake: :+1: :thumbs_up::tada: /usr/bin/env /etc ~/.config/a.b ../x ./run
    $HOME/.cache src/main.c config.yml a.tar.gz .bashrc *.txt example.com bbc.co.uk bit.ly/a1
    \\server\share
"""


@pytest.mark.parametrize("span", [*GUESSED.split(), "{ $count }", "{ -brand }", "{ F($n, a: 2) }"])
def test_the_guess_finds_what_is_unambiguous(span):
    for text in f"Use {span} here", f"Use ({span}).", f"请用{span}。":
        assert mask(text).spans == (span,)
        assert unmask(mask(text)) == text


@pytest.mark.parametrize(
    "text",
    [
        *("100% sure", "50%off", "zu 5 %ig", "We are #1", "the #3rd", "C# and F#", "Note:this"),
        *("at 3:30", "a smile :D :-) :DD", "Meet @5", "Leser@s", "and/or km/h", "he /she/ it"),
        *("It costs $1", "$1 million", "$1.50 or $5", "$2 or $3", "only $1", "Stop.It is", "d.h."),
        *("5 p.m. or e.g. so", "wait...org", "a: b :c", "{ see the note }", "１:２"),
        "#What we need",
    ],
)
def test_the_guess_leaves_prose(text):
    assert all(span[0].isdigit() for span in mask(text).spans)


def test_a_parameter_depends_on_its_neighbours():
    assert mask("Edit $2 by $1, %1%2").spans == ("$2", "$1", "%1", "%2")
    assert mask("I love #猫 today").spans == ("#猫",)
    assert unmask(Masked(f"Es kostet ${ATOM}", ("1",))) == "Es kostet $1"
    assert unmask(Masked(f"It costs {ATOM}", ("$1",))) == "It costs $1"


@pytest.mark.parametrize(
    "unit", ["a/", "/a", "a.a-", "$2 ", "$t(", "#a", "@a.", ":a:", "%<", "{ $a", "{ ", "1%", "%a"]
)
def test_a_long_line_of_near_misses_is_masked_without_loss(unit):
    line = "A " + unit * (10_000 // len(unit))
    assert unmask(mask(line)) == line


def test_positional_placeholders_keep_their_order():
    assert all(map(is_positional, ["%ls", "%#@n@", "{}", "{{% d}}", '<a href="%s">', "%qs"]))
    assert not any(map(is_positional, ["%1$s", "%(a)s", "%<a>s", "%1", "{0}", "{{a}}", "%%"]))
    [sentence] = segment('See <a href="%s">it</a> and %ls', EN_DE, bool)
    start, end, name = (character for character in sentence.text if not character.isascii())
    assert not is_intact(swapped := f"{name} und {start}es{end}", sentence)
    assert repair(swapped, sentence) == f"{start} und {end}es{name}"


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("Hi %<name>s", "Hallo %<Name>s", ["%<name>s", "%<Name>s"]),
        ("%L1 of %2", "%2: %1", []),
        ("%<PRIu64> of %ls", "%u von %ls", ["%<PRIu64>", "%u"]),
        ("{ $n } left", "Noch {$n}", []),
        ("{ $n } left", "Noch { $z }", ["{ $n }", "{ $z }"]),
        ("The :field", "Das :feld", [":field"]),
        ("Note: this", "Remarque :ceci", []),
        ("Get it for $1", "Für 1 $", []),
        ("Edit $1 by $2", "$1 ändern", ["$2"]),
        ("%d ms, #cats", "%dms, #Katzen", []),
        ("%d.%m.%Y", "%m/%d/%Y", []),
    ],
)
def test_guessed_arguments_are_compared(source, target, expected):
    assert differing_arguments(source, target) == expected


def test_a_date_format_is_told_from_words():
    dates = ["M j, Y", "%d.%m.%Y", "YYYY-MM-DD", "%Y-%m-%dT%H:%M:%SZ", "g:i a", "N j, Y, P", "F jS"]
    dates += [r"F j, Y \a\t g:i a", "EEE, MMM d 'at' h:mm a", "mm/dd/yyyy", "MMMM Do", "yyyyMMdd"]
    words = ["Y/N", "y/n", "M/F", "I/O", "A to Z", "My day", "mm/s", "Add", "a", "%s: %d", "I am"]
    words += ["%B %d at noon", "Use YYYY-MM-DD", "Mm", "See", "d", "x, y", "Hmm", "Hmm, mm"]
    assert [text for text in dates + words if is_date_format(text)] == dates


class Copying:
    carries = Carries.PLACEHOLDERS

    def fits(self, sentence):
        return True

    def translate(self, sentences, nbest, *, pairs=None):
        return [[Hypothesis(sentence, 0.0, {})] for sentence in sentences]


def test_a_glossary_can_translate_a_name():
    terms = [("shop.com", "shop.de"), ("a.txt 2", "b.txt 2"), ("Node.js app", "Node.js-App")]
    glossary, line = Glossary(terms, EN_DE), "See shop.com, a.txt 2, c.txt or Node.js app"
    [translated] = translate_lines(Copying(), [line], EN_DE, 1, glossary)
    assert translated.hypotheses[0].text == "See shop.de, b.txt 2, c.txt or Node.js-App"
    assert [term.targets[0] for term in glossary.in_line(line)] == [target for _, target in terms]


def test_the_check_sees_a_lost_placeholder_of_every_grammar():
    for flag in GETTEXT:
        for placeholder in mask(FormatString(sample(flag)[1], grammar(flag)).text).spans:
            check = Check(f"Copy {placeholder} now", TextRules.of(EN_DE))
            assert check.losses("Jetzt kopieren"), placeholder
            assert not check.losses(f"Jetzt {placeholder} kopieren"), placeholder
