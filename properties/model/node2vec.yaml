extends: DeepWalk
return_p: 2.0  # A step back weighs 1/p,
in_out_q: 0.5  # and a step away from the last node's neighbours 1/q.
