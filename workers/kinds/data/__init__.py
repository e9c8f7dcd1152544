"""Jobs that add, split, clean, select and encode texts and corpora.

`corpora` adds and joins them, `subsets` splits, samples and selects, `cleaning` filters pairs, and
`tokens` turns them into word ids.
"""
