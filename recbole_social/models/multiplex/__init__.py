"""Models for graphs with several edge types."""
