class: models.multiplex.baselines.fame.FAME
embedding_size: 200
power_weights: [1, 1, 1]  # One for each power of the adjacency.
edge_type_weights: ~      # Equal by default.
search_decades: 2         # A trial scales each weight by up to this power of ten, either way.
epochs: 40                # Trials.
stopping_step: 40
