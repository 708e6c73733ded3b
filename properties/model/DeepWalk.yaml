class: models.multiplex.baselines.tables.Node2Vec
extends: _skipgram
walk_graph: per_type  # Or merged, or switching.
