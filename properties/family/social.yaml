# For every model on a social data set.
valid_metric: NDCG@10
NET_SOURCE_ID_FIELD: source_id
NET_TARGET_ID_FIELD: target_id
undirected_net: false       # True makes every link mutual.
filter_net_by_inter: false  # True drops the users who are only in the trust file.
shuffle_trust: false        # True rewires the links at random, to measure what they add.
min_rating: ~               # Lower ratings are not likes.
load_col: ~                 # The ids, and the rating and timestamp where there are any.
user_inter_num_interval: ~
item_inter_num_interval: ~
