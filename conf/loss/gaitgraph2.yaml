euclidean_contrastive:
  _target_: gsi_lightning.models.losses.EuclideanContrastive
  weight: 1
  temperature: ${gsi.default:euclidean_contrastive.temperature}
