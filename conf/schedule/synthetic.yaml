# @package _global_
# The first run should be quick.
trainer:
  max_epochs: 3
