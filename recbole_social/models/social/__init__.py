"""Models that recommend items from ratings and trust."""
