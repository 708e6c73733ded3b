# The published figures score type 1 only.
eval_edge_types: ["1"]
