"""Inference for the powered Dirichlet-Hawkes process, whose rates are sampled."""
