# Shared by the social models that learn a vector for each user and item.
embedding_size: 64
init_std: 0.1
loss_type: softmax      # Or BPR.
temperature: 0.2        # This and the next three apply to the softmax loss.
n_negatives: 2048
negative_power: 0.75    # Negatives are drawn in proportion to degree ** this.
popularity_power: 0.22  # A final item vector has the length degree ** this.
reg_weight: 0.0
require_pow: true
learning_rate: 0.03
layer_rate_factor: 0.03 # The rate of all weights but the embeddings, as a share of learning_rate.
steps_per_epoch: 16
epochs: 40
eval_step: 3
stopping_step: 1
