"""One file a step. Each takes a `Solution`, and gives a tidy table and exhibits, with the sentences for them."""
