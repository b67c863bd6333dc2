"""The cache, protocols, sampling, augmentation and the DataModule."""
