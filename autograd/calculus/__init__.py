"""Calculus on top of the core: `grad` and its kin, sums as one node, and ops of your own."""
