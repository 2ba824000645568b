"""What follows from a posterior, written once for exact and sampled fits.

Given a model and g, every coefficient and prediction is Student t. `shrinkage` holds the posterior of g in
each model, `components` turns models into weighted (model, g) pairs, and `mixture` sums their distributions.
`average` gives the moments that need no draws. The other modules each serve one group of `Fit`'s methods.
"""
