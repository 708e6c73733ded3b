class: models.multiplex.baselines.attributed.ANRL
extends: _skipgram
walk_graph: merged
return_p: 1.0
in_out_q: 1.0
hidden_size_list: [256]
reconstruction_weight: 1.0
epochs: 4
