"""Lists, reasons and vectors from a run folder."""
