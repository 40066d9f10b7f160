"""One-step-ahead log predictive densities of later events."""
