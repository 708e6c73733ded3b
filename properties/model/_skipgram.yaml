# Shared by the multiplex models that learn from walks.
embedding_size: 200
init_std: 0.05
walks_per_node: 2                # For each edge type, and new in every epoch.
walk_length: 10
window_size: 5                   # Counts the centre: two nodes on each side.
loss_type: softmax               # Or negative_sampling, with a context table.
temperature: 0.1                 # Applies to softmax.
negatives_per_pair: 5            # Applies to negative_sampling.
n_negatives: 512                 # Drawn for each batch, and shared by its pairs.
negative_distribution: uniform   # Or log_uniform or unigram.
train_batch_size: 8192           # In pairs.
steps_per_epoch: 32              # At least; a small graph gets smaller batches.
learning_rate: 0.02
learning_rate_decay: 0.85        # Multiplies the rate after each epoch.
layer_rate_factor: 0.1           # The rate of all weights but the tables, as a share.
epochs: 10
stopping_step: 3
