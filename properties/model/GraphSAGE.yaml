class: models.multiplex.baselines.attributed.GraphSAGE
extends: _skipgram
walk_graph: merged
n_layers: 2
n_neighbors: 10  # The most that are aggregated; ~ takes all.
epochs: 3
