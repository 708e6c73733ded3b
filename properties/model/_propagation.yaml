# Shared by LightGCN and GNNSR_MAM.
extends: _embedding
n_layers: 3
first_layer: 0  # The layers from this one to n_layers are averaged.
edge_dropout: 0.0
