class: models.social.ngcf.NGCF
extends: _embedding
hidden_size_list: [64, 64, 64]
node_dropout: 0.0
message_dropout: 0.0
