"""Reading and checking settings."""
