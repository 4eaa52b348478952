"""A scenario's verdict and error by brute force, with nothing of lagloop's methods.

The state is lifted to hold every reply that can still be used, which makes the linearised loop a
Markov jump linear system. Its second moments follow one dense matrix, so delays must be short.
"""
