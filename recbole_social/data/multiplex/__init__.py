"""Graphs with several edge types: from `.edge` and `.node` files to batches of walks."""
