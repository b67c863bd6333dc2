arcface: 1
