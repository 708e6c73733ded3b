class: models.multiplex.baselines.gcn.GCN
extends: _edges
n_layers: 2
dropout_prob: 0.0
loss_type: softmax  # Scores links by cosine; negative_sampling scores them by the plain product.
decoder_bias: -4.0  # Applies to negative_sampling.
temperature: 0.07
learning_rate_decay: 0.95
epochs: 12
