"""The search for the lookup tables of several sensors at once, under any loss, through links, with side information.

A received symbol z is a *cell*. With everything else that the receiver has as s, the cell's *features* are
F[g, s] = sum_w weights[g, w] p(w, z) p(s|w), followed by p(w, z) itself. Its *worth* is minus its share of the loss,
up to a constant; that is convex in p(w, z), so a step along its slopes never loses. Information is in nats.
"""
