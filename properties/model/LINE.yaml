class: models.multiplex.baselines.tables.LINE
extends: _edges
