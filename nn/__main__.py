"""`python -m nn`: train a sigmoid network on XOR, and draw one row's backward pass."""

import argparse
from pathlib import Path

import nn
from autograd import draw

ROWS, TARGETS = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
EPOCHS = 2000


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m nn",
        description="Train a 2-4-1 sigmoid network on XOR, and draw one row's backward pass.",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default="xor.svg",
        metavar="PATH",
        help="the drawing: .svg, .png, .pdf, .dot, or .html to step through (default: %(default)s)",
    )
    path = parser.parse_args().output

    model = nn.MLP([2, 4, 1], seed=0)
    optimizer = nn.SGD(model.parameters(), lr=2.0)
    losses = nn.fit(model, ROWS, TARGETS, optimizer, epochs=EPOCHS, seed=0).loss
    print(f"XOR after {EPOCHS} epochs: the loss fell from {losses[0]:.3g} to {losses[-1]:.3g}")
    print("\ninputs  target  prediction")
    for row, target, [prediction] in zip(ROWS, TARGETS, model.predict(ROWS)):
        print(f"{row}  {target:6}  {prediction:10.3f}")

    row, target = ROWS[-1], TARGETS[-1]
    try:
        draw(nn.half_squared_error(model(row), [target]), detail="neuron").save(path)
    except (ValueError, OSError) as error:
        parser.error(str(error))
    print(f"\nThe backward pass for {row} is drawn in {path.resolve()}")


if __name__ == "__main__":
    main()
