"""Messages that choose among several texts, by a number or by another argument.

- `tree` is what they parse into, and `syntaxes` lists the parsers: `icu`, `fluent`, `laravel`.
- `target_forms` gives a tree the target language's plural forms.
- `expansion` turns it into whole sentences for any translator, and `hoisting` shortens the result.
- `samples` puts a number in place of a count, so that a model inflects the words round it.
"""
