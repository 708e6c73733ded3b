class: models.multiplex.baselines.netmf.NetMF
embedding_size: 200
window_size: 21  # Counts the centre, so the paper's T is 10.
negatives_per_pair: 1
merge_edge_types: false
