# GATNE-T with softsign and sigmoid in its attention.
extends: GATNE-T
attention: softsign
