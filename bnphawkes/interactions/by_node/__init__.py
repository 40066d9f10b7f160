"""The Hawkes infinite relational model, in which each node has one community."""
