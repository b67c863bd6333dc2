contrastive: 1
cross_entropy: 0.1
dropout: 0
