# Layer co-analysis: node2vec whose walks can change edge type.
extends: node2vec
walk_graph: switching
switch_probability: 0.5
