"""Hugging Face's Marian, T5, M2M100 and NLLB models, behind the interfaces of our own.

Only those families' own classes load a model, so none of its files can name code to run.
"""

from mtfarm.core.errors import InputError


def check_lora(lora: int | None, *, pretrained: bool) -> None:
    """Refuse `lora=` unless the training starts from a pretrained model."""
    if lora and not pretrained:
        raise InputError(
            "lora= adapts a pretrained model, so init= must be a Marian, T5, M2M100 or NLLB model "
            "from import_model, or one that was tuned from it. Otherwise leave lora= out."
        )
