# RecBole's NGCF.
message_dropout: 0.1
loss_type: BPR
reg_weight: 1.0e-5
require_pow: false
init_std: 0.01
learning_rate: 0.001
layer_rate_factor: 1.0
train_batch_size: 2048
epochs: 300
eval_step: 1
stopping_step: 10
