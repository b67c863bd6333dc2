# @package _global_
# For a dataset with two folds, such as KTH. Combine it: +sweep=[representations,folds]
hydra:
  sweeper:
    params:
      data.fold: 0,1
