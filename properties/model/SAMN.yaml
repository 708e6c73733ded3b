class: models.social.samn.SAMN
extends: _embedding
n_aspects: 8
attention_size: 16
