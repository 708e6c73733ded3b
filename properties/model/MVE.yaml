class: models.multiplex.baselines.mve.MVE
extends: _edges
reg_weight: 1.0        # Draws the views toward the shared vector.
scored_vector: view    # The edge type's own; or shared, as in the paper.
