class: models.social.diffnet.DiffNet
extends: _embedding
n_layers: 2
