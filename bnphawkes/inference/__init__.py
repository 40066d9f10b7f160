"""The compiled sampler: a particle filter, and the moves that repair its early mistakes."""
