euclidean_triplet:
  _target_: gsi_lightning.models.losses.EuclideanTriplet
  weight: 1
  margin: ${gsi.default:euclidean_triplet.margin}
cosine_classifier:
  _target_: gsi_lightning.models.losses.CosineClassifier
  weight: 1
  scale: ${gsi.default:cosine_classifier.scale}
  smoothing: ${gsi.default:cosine_classifier.smoothing}
