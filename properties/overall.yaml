# Changes and additions to RecBole's overall.yaml, for every model and data set.
split_seed: 2020          # Fixes the split; `seed` fixes everything else.
data_path: dataset
checkpoint_dir: runs      # Where run folders go without --output_dir.
checkpoint_seconds: 20    # The least time between two checkpoints.
steps_per_epoch: ~        # Sizes the batch from the data. Giving train_batch_size turns it off.
metrics: [Recall, NDCG]
topk: [10, 30, 50]
metric_decimal_place: 6
max_eval_users: 100000    # With more, evaluation ranks for a seeded sample.
