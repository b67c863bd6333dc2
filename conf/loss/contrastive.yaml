contrastive: 1
