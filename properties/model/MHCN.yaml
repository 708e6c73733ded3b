class: models.social.mhcn.MHCN
extends: _embedding
n_layers: 2
ssl_reg: 0.01
purchase_neighbours: 50
