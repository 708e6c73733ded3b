class: models.social.gnnsr.GNNSR
extends: _propagation
rating_weights: true
n_heads: 4
n_aspects: 8
social_input: propagated  # Or initial.
fusion: sum               # Or concat, followed by a projection.
