triplet: 1
