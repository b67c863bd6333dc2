# @package _global_
defaults:
  - deepgaitv2
  - override /representation: skeleton_maps
