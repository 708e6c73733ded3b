# GATNE-T with functions of a node's features in place of its tables.
extends: GATNE-T
node_inputs: features
