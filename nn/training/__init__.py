"""`fit`: its checks, and its eager and compiled epochs."""
