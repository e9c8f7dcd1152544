"""Combining several systems' translations: by confusion networks, or by minimum Bayes risk.

- Confusion networks: `confusion` first, then `hypothesis_alignment`, `word_matches`, `network`,
  `search`, `features`, `consensus` (n-gram agreement), `protection` (placeholders and tags).
- Minimum Bayes risk: `mbr`.
"""
