cross_entropy: 1
