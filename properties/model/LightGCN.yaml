class: models.social.lightgcn.LightGCN
extends: _propagation
rating_weights: false
