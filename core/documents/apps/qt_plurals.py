"""The number and order of a language's plural forms in Qt, which are not CLDR's.

A `.ts` file states no rule. `lrelease` takes it from a table of its own, and drops surplus forms.
"""

import re

from mtfarm.core.text.languages import normal_code
from mtfarm.core.text.plural_rules import PluralForms, parse_plural_forms

_FEW = "n%10>=2 && n%10<=4 && (n%100<10 || n%100>19)"
_ENDS_IN_ONE = "n%10==1 && n%100!=11"

#: The languages of each rule, which gives the index of a number's form. Any other has one form.
_LANGUAGES = {
    "n!=1": (
        "aa ab af am as ay az ba bg bn ca co da de el en eo es et eu fi fo fur fy gl gu ha he hi "
        "ia ie it ka kk kl km kn ks ku kw ky la lb ln lo mg ml mn mr nb ne nl nn no nso oc or pa "
        "ps pt qu rm rn rw sd si sn so sq ss st sv sw ta te tg tk tn to ts ug ur uz vo wo xh yi zu"
    ),
    "n>1": "br fil fr hy pt-BR ti wa",
    f"{_ENDS_IN_ONE} ? 0 : 1": "is",
    f"{_ENDS_IN_ONE} ? 0 : n!=0 ? 1 : 2": "lv",
    f"{_ENDS_IN_ONE} ? 0 : n%10!=0 && (n%100<10 || n%100>19) ? 1 : 2": "lt",
    f"{_ENDS_IN_ONE} ? 0 : {_FEW} ? 1 : 2": "be bs hr ru sr uk",
    f"n==1 ? 0 : {_FEW} ? 1 : 2": "pl",
    "n==1 ? 0 : n==2 ? 1 : 2": "dv ga gv ik iu mi sa se sm",
    "n==1 ? 0 : n>=2 && n<=4 ? 1 : 2": "cs sk",
    "n==1 ? 0 : n==0 || (n%100>=1 && n%100<=19) ? 1 : 2": "ro",
    "n%10==1 ? 0 : n%10==2 ? 1 : 2": "mk",
    "n==1 || n==11 ? 0 : n==2 || n==12 ? 1 : n>=3 && n<=19 ? 2 : 3": "gd",
    "n%100==1 ? 0 : n%100==2 ? 1 : n%100==3 || n%100==4 ? 2 : 3": "sl",
    "n==1 ? 0 : n==0 || (n%100>=1 && n%100<=10) ? 1 : n%100>=11 && n%100<=19 ? 2 : 3": "mt",
    "n==0 ? 0 : n==1 ? 1 : n<=5 ? 2 : n==6 ? 3 : 4": "cy",
    "n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n%100>=3 && n%100<=10 ? 3 : n%100>=11 ? 4 : 5": "ar",
}
_RULES = {lang: rule for rule, langs in _LANGUAGES.items() for lang in langs.split()}

_EITHER_NUMBER = re.compile(r"(?<=[a-zA-Z])(?:(y)\((ies)\)|\((e?s)\))")


def singular_and_plural(source: str) -> tuple[str, str]:
    """Return both readings of a plural's one source text, such as `%n file(s)`."""
    return _EITHER_NUMBER.sub(r"\1", source), _EITHER_NUMBER.sub(r"\2\3", source)


def qt_plural_forms(code: str) -> PluralForms:
    """Return the rule for a file's language code, such as `pt_BR`."""
    tag = normal_code(code)
    test = _RULES.get(tag) or _RULES.get(tag.partition("-")[0])
    forms = max(test.count("?"), 1) + 1 if test else 1
    rule = parse_plural_forms(f"nplurals={forms}; plural={test or 0};")
    assert rule
    return rule
