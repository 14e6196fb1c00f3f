"""Read a derivation back, from its text or its LaTeX, and work out what it says with `math`."""

import math
import re
from functools import partial
from unicodedata import normalize

from scipy.special import digamma, polygamma


def sigmoid(x):
    return 0.5 + 0.5 * math.tanh(x / 2)


FUNCTIONS = {
    **{name: getattr(math, name) for name in dir(math)},
    "ln": math.log,
    "σ": sigmoid,
    "σ_": lambda x: sigmoid(x) * sigmoid(-x),
    "tanh_": lambda x: math.cosh(x) ** -2,
    "relu": lambda x: max(x, 0),
    "softplus": lambda x: math.log1p(math.exp(x)),
    "sign": lambda x: (x > 0) - (x < 0),
    "π": math.pi,
    "Γ": math.gamma,
    "ψ": digamma,
    **{"ψ" + "_" * n: partial(polygamma, n) for n in (1, 2, 3)},
    "ψ4": partial(polygamma, 4),
    **{"arc" + name: getattr(math, "a" + name) for name in ("sin", "cos", "tan")},
}
NAME = r"(?:net|δ)\([a-z][⁽⁾¹²³₀-₉]*\)|(?:net|δ|[a-z]\b|[a-z](?=[₀-₉⁽²³⁴-⁹]))(?:⁽.⁾)?[₀-₉]*|L"
NAME = rf"(?<![a-z\d])(?:{NAME})(?:\[\d\])?"


def equations(explanation):
    """The sides of each equation of the text, in order."""
    text = re.sub(r"\n +([=+−]) ", r" \1 ", str(explanation))
    rows = [row for line in text.splitlines() if line[0] == " " for row in _apart(line)]
    return [re.split(r" = (?![^\[]*\])", row.strip()) for row in rows]


def latex_equations(explanation):
    """The same, with the LaTeX turned into the notation of the text."""
    latex = re.sub(r" \\\\\n(&\\qquad \{\}| *&)(?= [-+]|=)", " ", explanation.latex)
    lines = [line.removesuffix(r" \\").replace("&=", "=") for line in latex.splitlines()[1:-1]]
    rows = [row for line in lines if line[0] != "&" for row in line.split(r", \quad ")]
    return [[*map(_as_text, re.split(r" += (?![^\[]*\])", row))] for row in rows]


def _apart(line):
    return re.split(r", (?=[^ ()]+ = )", line)


def _as_text(latex):
    latex = re.sub(r"_{(\d+)}", lambda m: "".join(chr(0x2080 + int(c)) for c in m[1]), latex)
    latex = re.sub(r"\\(?:operatorname|text){([\w ]+)}", r"\1", latex)
    latex = re.sub(r"\\delta_{(.*?)}", r"δ(\1)", latex)
    latex = re.sub(r" \\times 10\^{(.*?)}", r"e\1", latex)
    latex = re.sub(r"\\frac{\\partial ([^{}]*)}{\\partial ([^{}]*)}", r"∂\1/∂\2", latex)
    for old, new in [
        *[(r"\left|", "abs("), (r"\right|", ")"), (r"\left", ""), (r"\right", "")],
        *[(r"\begin{cases} ", "("), (r" \end{cases}", ")"), (" & otherwise", ""), (r"\\", "else")],
        *[("& if  ", "if "), (r"\cdot", "×"), (r"\sigma", "σ"), (r"\le ", "≤ "), (r"\pi", "π")],
        *[(r"\ne ", "≠ "), (r"\ge ", "≥ "), (r"\lfloor ", "floor("), (r" \rfloor", ")")],
        *[(r"\lceil ", "ceil("), (r" \rceil", ")"), (r"\bmod", "mod"), ("'", "′")],
        *[(r" \, ", " "), (r"\Gamma", "Γ"), (r"\psi", "ψ")],
    ]:
        latex = latex.replace(old, new)
    latex = latex.replace(r"\sqrt[3]", r"\cbrt")
    while "{" in latex:
        before = latex
        latex = re.sub(r"\\t?frac{([^{}]*)}{([^{}]*)}", r"((\1) / (\2))", latex)
        latex = re.sub(r"(\^|\\sqrt|\\cbrt){([^{}]*)}", r"\1(\2)", latex)
        assert latex != before, latex
    return latex.replace("\\", "")


def evaluate(side, known):
    """The number that one side stands for, given the numbers of the names."""
    side = re.sub(rf"∂{NAME}/∂{NAME}|{NAME}", lambda m: f"({float(known[m[0]])!r})", side)
    side = re.sub("[⁻⁰¹²³⁴-⁹]+", lambda m: f"^({normalize('NFKC', m[0])})", side)
    side = re.sub("log([₀-₉]+)", lambda m: normalize("NFKC", m[0]), side)
    side = re.sub(r"(ln |√|∛)([\d.]+(?:e.?\d+)?|π)", r"\1(\2)", side)
    side = re.sub(r"([√∛])([a-zσ′\d]+\([^()]*(?:\([^()]*\)[^()]*)*\))", r"\1(\2)", side)
    side = re.sub(r"(?<![\d)|])\|(?=\S)", "abs(", side).replace("|", ")")
    signs = {
        "−": "-",
        "×": "*",
        "^": "**",
        "′": "_",
        "√": "sqrt",
        "∛": "cbrt",
        "″": "__",
        "‴": "___",
        "≤": "<=",
        "≥": ">=",
        "≠": "!=",
    }
    signs |= {"[": "(", "]": ")", "=": "==", "⌊": "floor(", "⌋": ")", "⌈": "ceil(", "⌉": ")"}
    side = side.translate(str.maketrans(signs)).replace(" mod ", " % ")
    # Two factors side by side are a product.
    side = re.sub(r"(\)|(?<!\w)[\d.]+|π)(?: ?(?=[(π])| (?!if |else )(?=\w)|(?=σ))", r"\1*", side)
    return eval(side, FUNCTIONS)


def follow(rows, leaves=None):
    """Work through the equations, and check that each side of each gives the same number.

    With other numbers for the `leaves`, only the sides in symbols are worked out.
    """
    known = {}
    for left, *sides in rows:
        if leaves and left in leaves:
            known[left] = leaves[left]
            continue
        aliases = [sides.pop(0)] if left[0] == "δ" else []
        if re.fullmatch(r"\S+ × ∂\S+/∂\S+", sides[0]):  # the chain rule, before it is filled in
            del sides[0]
        symbolic = sides[:1] + [side for side in sides[1:] if re.search(NAME, side)]
        first, *others = (evaluate(side, known) for side in (symbolic if leaves else sides))
        assert all(math.isclose(x, first, rel_tol=1e-7, abs_tol=1e-9) for x in others), left
        known |= dict.fromkeys([left, *aliases], first)
    return known
