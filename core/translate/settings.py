"""The defaults of translating that a client needs."""

#: The share of the drafts that a review has for being doubtful, beside all that have a fault.
REVIEW_SHARE = 0.1

#: The least similarity of a near match that is used, unless `fuzzy=` says otherwise.
FUZZY = 0.7

#: The lowest value of `fuzzy=`.
LEAST_FUZZY = 0.1
