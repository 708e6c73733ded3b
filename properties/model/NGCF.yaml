class: models.social.stock.NGCF
extends: RecBole-NGCF
