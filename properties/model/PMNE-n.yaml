# Network aggregation: node2vec on the merged graph.
extends: node2vec
walk_graph: merged
