# SN_GATNE-T with Adam. All the ablations default to Adam, so only the paper preset tells them apart.
extends: SN_GATNE-T
learner: adam
