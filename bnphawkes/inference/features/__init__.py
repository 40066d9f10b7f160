"""The filter and the moves where a pattern is a set of features. docs/buffet.md derives them."""
