# @package optimizer
schedule: one_cycle
