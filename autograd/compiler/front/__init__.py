"""What makes compiled code act like the Python function that it came from.

The rest of the compiler turns a graph into machine code. This folder gets that graph from a call,
and decides when it may be used again. Read it in this order.

One call:
    function      what `jit` returns: check the guard, run the code, carry out its effects
    arguments     split the arguments into numbers and a key
    recording     trace a call, and compile it
    effects       `backward()`, `.data` and `.grad` as part of the graph
    exactness     where ints and Python's floats would not act as float64 does
    transfer      move the numbers of Values and optimisers in and out
    results       turn the outputs into numbers, arrays and Values

When a trace still holds:
    repeatable    refuse a function that draws random numbers or changes Python state
    randomness    how a draw is noticed
    guard         the places that it can read, and a quick check that none has changed
    reach         walk from the function to those places
    objects       what the walk does with each kind of data
    names         the globals and attributes that its bytecode names
    attributes    which attributes the walk must follow
    contents      what a data frame or a list of numbers holds
"""
