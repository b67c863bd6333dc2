skeleton_maps:
  _target_: gsi_lightning.rendering.sequences.SkeletonMaps
  sigma: ${gsi.default:skeleton_maps.sigma}
