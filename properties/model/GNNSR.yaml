# GNNSR_MAM with the plain mean of friends in place of attention.
extends: GNNSR_MAM
n_heads: 0
