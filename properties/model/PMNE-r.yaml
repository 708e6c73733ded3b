# Results aggregation: node2vec on each edge type, concatenated.
extends: node2vec
concatenate: true
