class: models.social.p3.P3
item_power: 0.5
user_power: 0.5
