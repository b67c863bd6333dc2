# @package _global_
# The built-in model for silhouettes: gei_plus, with a whitening that is small enough to ship.
defaults:
  - /experiment/gei_plus@_here_
  - override /data: varied
  - _self_

data:
  subjects: 400
  dimensions: 2
  protocol: {train_share: 0.95}

representation:
  body_outline: {whitening: {rank: 128, between_walks: 0}, weight: 10}
  head_outline: {whitening: {rank: 128, between_walks: 0}}
  leg_outline: {whitening: {rank: 128, between_walks: 0}}
  leg_strips: {whitening: {rank: 128, between_walks: 0}}
  row_widths: {whitening: {rank: 128, between_walks: 0}}
  cadence: {weight: 0.3} # More would blur the line between enrolled people and strangers.
