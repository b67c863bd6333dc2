name: sgd
lr: 0.1
weight_decay: 5.0e-4
