# S_GATNE-T with softsign on the projected edge term.
extends: S_GATNE-T
softsign_layer: true
