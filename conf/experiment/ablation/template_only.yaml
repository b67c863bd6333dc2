# @package _global_
defaults:
  - /experiment/gsi_plus@_here_
  - override /representation: limb_templates
