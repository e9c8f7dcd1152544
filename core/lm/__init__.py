"""N-gram language models: Kneser-Ney estimation, queries, and ARPA files.

- Using a model: `query` (its layout and lookup), `interface` (perplexity), `mixture`.
- Estimation: `kneser_ney` first, then `partitions`, `counting`, `smoothing`, `blocks`.
- ARPA: `arpa_export`, and `arpa_import`, which builds with `from_lists` and `backoff_states`.
"""
