"""Probability flowing through sensors that pass messages.

A *table* is p(l, s | x) as [x, l, s]: l lists the messages that are yet to be heard, and s is what the receiver has.
A *gate* is p(u, z | x, h) as [x, h, (u, z)]: the message u and the index z of a sensor that hears h.
"""
