"""Anyone's text as LaTeX that shows that very text, and that TeX, KaTeX and MathJax all take."""

import re
import unicodedata

SUPERSCRIPTS, SUBSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁽⁾", "₀₁₂₃₄₅₆₇₈₉"


def _greek(letter: str) -> str:
    word = unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    return "\\" + (word.title() if letter.isupper() else word)


# The engines disagree on what these mean inside \text{}, so they are always set outside it.
SIGNS = {
    **{letter: _greek(letter) for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"},
    **{sign: "\\" + sign for sign in "{}$%&#_"},
    **{sign: sign for sign in "()[]+=|/*,"},
    "<": "{<}",  # in braces, so that a web page that holds the LaTeX sees no tag
    ">": "{>}",
    "\\": r"\backslash",
    "^": r"{}^{\wedge}",
    "~": r"{\sim}",
    '"': r"\texttt{" + '"}',
    "-": r"\text{-}",
    "−": "-",
    "′": "{}'",
    "″": "{}''",
    "‴": "{}'''",
    "×": r"\times",
    "·": r"\cdot",
    "½": r"\tfrac{1}{2}",
    "∂": r"\partial",
    "∇": r"\nabla",
    "∞": r"\infty",
    "√": r"\surd",
    "⋯": r"\cdots",
    "ℓ": r"\ell",
    "ŷ": r"\hat{y}",
}
_SCRIPT = f"[{SUPERSCRIPTS}{SUBSCRIPTS}ᵢⱼₖₜ]"
_SIGN = f"[{re.escape(''.join(SIGNS))}]"
_PIECE = re.compile(f"({_SIGN})|({_SCRIPT}(?:,?{_SCRIPT})*)|((?:(?!{_SIGN}|{_SCRIPT}).)+)")


def as_latex(text: str) -> str:
    """`text` for math mode. A lone letter is a variable, and a word is set upright."""
    if numbered := re.fullmatch("([a-zA-Z])([0-9]+)", text):
        return f"{numbered[1]}_{{{numbered[2]}}}"
    latex = ""
    for sign, scripts, words in _PIECE.findall(re.sub(r"\s", " ", text)):
        if sign:
            piece = SIGNS[sign]
        elif scripts:
            piece = ("{}" if not latex or latex.endswith("}^{\\wedge}") else "") + _scripts(scripts)
        else:
            piece = words if re.fullmatch("[a-zA-Z]|[0-9]+", words) else rf"\text{{{words}}}"
        if piece.endswith("'") and sign and re.search("[a-zA-Z]$", latex):
            piece = piece.removeprefix("{}")
        latex = joined(latex, piece)
    return latex


def joined(left: str, right: str) -> str:
    """Two pieces of LaTeX, with a space where a command would otherwise run into a letter."""
    return left + " " * bool(right[:1].isalpha() and re.search(r"\\[a-zA-Z]+$", left)) + right


def _scripts(scripts: str) -> str:
    above = "".join(c for c in scripts if c in SUPERSCRIPTS)
    below = "".join(c for c in scripts if c not in SUPERSCRIPTS)
    latex = f"^{{{above}}}" * bool(above) + f"_{{{below}}}" * bool(below)
    return unicodedata.normalize("NFKC", latex).replace("−", "-")
