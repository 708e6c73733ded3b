class: models.social.stock.BPR
extends: RecBole-BPR
