class: models.social.knn.ItemKNN
extends: RecBole-ItemKNN
