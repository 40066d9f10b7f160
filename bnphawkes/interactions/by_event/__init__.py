"""Mixed membership, in which each event has a pattern. It runs on the activity model's engine."""
