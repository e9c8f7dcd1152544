"""Files of messages by key: `json`, `arb`, `yaml`, Java's `properties` and Apple's `strings`.

Each reads and writes its syntax as a `tree`, which `resources` translates or updates. `shapes` says
what its keys mean, `values` which strings are for people, and `messages` which placeholders those
have. `detection` tells such a file from settings.
"""
