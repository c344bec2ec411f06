"""Mathematical symbols on a stream that cannot encode them, as a Windows pipe cannot ≤."""

import codecs
import sys
import unicodedata

SPELL_OUT = "kmref.spell_out"  # an error handler for `str.encode` and text streams

_SPELLINGS = {
    "−": "-",
    "–": "-",
    "×": "x",
    "·": "*",
    "±": "+-",
    "≤": "<=",
    "∘": "*",
    "≥": ">=",
    "≈": "~",
    "≠": "!=",
    "‖": "||",
    "√": "sqrt ",
    "∂": "d",
    "∇": "grad ",
    "∞": "inf",
    "′": "'",
    "⟨": "<",
    "⟩": ">",
    "↦": "->",
    "→": "->",
    "⁄": "/",
    "Σ": "sum ",
    "λ": "lambda",
}
_MARKS = {"<super>": "^", "<sub>": "_"}


def _plain(character: str) -> str:
    """Such as <= for ≤, gamma for γ and ^T for ᵀ."""
    if character.isascii() or character in _SPELLINGS:
        return _SPELLINGS.get(character, character)
    if (name := unicodedata.name(character, "")).startswith("GREEK"):
        letter = name.split()[-1]
        return letter.title() if character.isupper() else letter.lower()
    if (parts := unicodedata.normalize("NFKD", character)) != character:
        mark = _MARKS.get(unicodedata.decomposition(character).partition(" ")[0], "")
        return mark + "".join(map(_plain, parts))
    return "" if unicodedata.combining(character) else ascii(character)[1:-1]


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(map(_plain, error.object[error.start : error.end])), error.end


codecs.register_error(SPELL_OUT, _spell_out)


def printable(text: str) -> str:
    """`text`, with what `print` would choke on spelled out."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, SPELL_OUT).decode(encoding)
