"""The defaults of translating that a client needs."""

#: The share of the drafts that a review has for being doubtful, beside all that have a fault.
REVIEW_SHARE = 0.1
