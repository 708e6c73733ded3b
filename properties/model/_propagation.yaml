# Shared by LightGCN and GNNSR_MAM.
extends: _embedding
n_layers: 3
first_layer: 0  # The layers from this one to n_layers are averaged.
edge_dropout: 0.0
spectral_rounds: 0  # Above 0, the table starts near the graph's leading eigenvectors.
