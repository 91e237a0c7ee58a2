"""One quantizer at a time: the information bottleneck with side information, and its solvers."""
