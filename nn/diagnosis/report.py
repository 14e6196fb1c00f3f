"""`Diagnosis` and `Finding`: what `diagnose` returns."""

from typing import Literal, NamedTuple

Kind = Literal[
    "unscaled", "overshooting", "symmetric", "vanishing", "dead", "saturated", "crawling"
]
WIDTH = 90


class Finding(NamedTuple):
    """One cause: its kind, its layer (from 1, or None), the numbers that show it, what to try."""

    kind: Kind
    layer: int | None
    numbers: dict[str, float]
    evidence: str
    advice: str

    def __str__(self) -> str:
        return f"{self.kind.capitalize()}: {self.evidence} {self.advice}"


class Diagnosis(NamedTuple):
    """The `findings`, causes before their effects, and `notes` on what could not be told.

    `loss` is the mean over a sample of `rows` rows, and `baseline` that of ignoring the inputs.
    """

    findings: list[Finding]
    loss: float
    baseline: float
    rows: int
    notes: list[str]

    def __repr__(self) -> str:
        import textwrap  # which would slow `import nn`

        opening = (
            f"On {self.rows:,} row{'s' * (self.rows > 1)} the loss is {self.loss:.4g}, and "
            f"ignoring the inputs gives {self.baseline:.4g}."
        )
        if not self.findings:
            opening += " There are no findings."
        paragraphs = [opening, *map(str, self.findings), *self.notes]
        return "\n\n".join(textwrap.fill(text, WIDTH) for text in paragraphs)
