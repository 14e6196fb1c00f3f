"""Small pieces of wording that `nn` and the pictures share."""

from functools import cache


@cache
def subscript(number: int) -> str:
    return str(number).translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"))


def count(n: int, thing: str) -> str:
    return f"{n:,} {thing}{'s' * (n != 1)}"
