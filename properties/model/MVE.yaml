class: models.multiplex.baselines.mve.MVE
extends: _edges
reg_weight: 1.0        # Draws the views toward the shared vector.
scored_vector: shared  # Or view, the edge type's own.
