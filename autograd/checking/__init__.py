"""Check derivatives against finite differences. Read the files in this order.

The way through one check:
    gradcheck    the way in: it chooses a probe, and reports what that finds
    probe        nudges each input in turn, and takes more care where there is doubt
    differences  the measurement and the verdict, by the standards in `precision`
    report       what the user gets

The three probes, by where the claimed slopes come from:
    graphs       a graph of Values
    by_hand      the user's own function, whose result `layouts` reads
    frameworks   PyTorch's or JAX's backward pass
They hand `f` its numbers through `arguments` and `arrays`.

Second looks at a doubtful verdict:
    smoothing    more digits in float32
    stairs       whether rounding, and no fault, made a slope look wrong

The cause of a fault:
    blame        the op whose rule is wrong
    causes       a pattern in the numbers: negated, off by a factor, transposed
"""
