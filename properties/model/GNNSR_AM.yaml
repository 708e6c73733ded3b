# GNNSR_MAM with one attention head.
extends: GNNSR_MAM
n_heads: 1
