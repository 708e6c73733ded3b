class: models.social.popularity.Pop
