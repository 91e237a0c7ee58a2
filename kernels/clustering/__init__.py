"""Loops of deterministic clustering.

Every item has a vector of features, a cell holds the sum f of its items' features, and a clustering is worth
sum over cells and features of weight_i f_i ln f_i. With p(x, y) at weight 1 and p(y) at weight -1, that is
I(X;Z) in nats, up to a constant.
"""
