"""The environment variables that a worker or a local pool gives the processes that it starts.

A worker's own environment often holds passwords, so its children get only the variables that are
listed here, and those that its owner adds in `MTFARM_PASS_ENV`. A `*` stands for any text.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase

from mtfarm.core.errors import InputError

PASS_ENV = "MTFARM_PASS_ENV"

# No pattern here is as wide as NVIDIA_*, HF_* or TORCH_*, since those include keys and logins.
_COMMON = (
    # The user, the locale, and where files and programs are.
    *("HOME", "USER", "LOGNAME", "SHELL", "TERM", "TZ", "LANG", "LANGUAGE", "LC_*", "LOCPATH"),
    *("PATH", "LD_LIBRARY_PATH", "LD_PRELOAD", "TMPDIR", "XDG_*", "JAVA_HOME", "PERL5LIB"),
    *("PYTHON*", "VIRTUAL_ENV", "CONDA_PREFIX", PASS_ENV),
    # Proxies and certificate authorities.
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
    *("http_proxy", "https_proxy", "all_proxy", "no_proxy"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "OPENSSL_CONF"),
    # Threads, memory and numerical libraries.
    *("OMP_*", "GOMP_*", "KMP_*", "MKL_*", "OPENBLAS_*", "ONEDNN_*", "DNNL_*", "ATEN_*", "NPY_*"),
    *("NUMBA_*", "CT2_*", "RAYON_*", "TOKENIZERS_PARALLELISM", "MALLOC_*", "GLIBC_TUNABLES"),
    # GPUs, and the networks between them.
    *("CUDA_*", "CUBLAS*", "CUDNN_*", "NVIDIA_VISIBLE_DEVICES", "NVIDIA_DRIVER_CAPABILITIES"),
    *("NVIDIA_TF32_OVERRIDE", "NCCL_*", "GLOO_*", "UCX_*", "FI_*", "OFI_NCCL_*"),
    # PyTorch, and the compilers that it runs.
    *("PYTORCH_*", "TORCH_HOME", "TORCH_LOGS", "TORCH_CUD*", "TORCH_NCCL_*", "TORCH_COMPILE_*"),
    *("TORCH_DISTRIBUTED_*", "TORCH_CPP_LOG_LEVEL", "TORCHDYNAMO_*", "TORCHINDUCTOR_*", "TRITON_*"),
    *("CC", "CXX", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"),
    # Where a hub's models are kept, and whether to look for others.
    *("HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"),
)

#: What opens a remote store, by the protocols that its URL may have.
_STORES = {
    ("s3", "s3a"): ("AWS_*", "S3FS_*"),
    ("gs", "gcs"): ("GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_PROJECT", "GCSFS_*"),
    ("az", "abfs", "abfss"): ("AZURE_STORAGE_*", "AZURE_CLIENT_*", "AZURE_TENANT_ID"),
    ("sftp", "ssh"): ("SSH_AUTH_SOCK",),
}
_FSSPEC = "FSSPEC_*"

#: The servers' passwords are passed only by their whole names, and never by a pattern.
_PASSWORDS = (
    *("MTFARM_DB", "MTFARM_BROKER", "POSTGRES_PASSWORD", "PGPASSWORD"),
    *("REDIS_PASSWORD", "REDISCLI_AUTH", "FLOWER_PASSWORD", "FLOWER_BASIC_AUTH"),
)


def owners_patterns() -> list[str]:
    """The names and patterns in `MTFARM_PASS_ENV`, between commas or spaces."""
    patterns = os.environ.get(PASS_ENV, "").replace(",", " ").split()
    for number, pattern in enumerate(patterns, 1):
        if not re.fullmatch(r"[\w*?]+", pattern):  # It is not shown, since it may hold a value.
            raise InputError(
                f"Item {number} of {PASS_ENV} is not a variable's name or a pattern. "
                f'Give names without values, as in {PASS_ENV}="DEEPL_KEY,MOSES_*".'
            )
    return patterns


def without_store() -> dict[str, str]:
    """The environment of a process that does not use the store: a tool, or the check of a GPU."""
    patterns = [*_COMMON, *owners_patterns()]
    found = _matching(patterns)
    return {name: found[name] for name in found if name not in _PASSWORDS or name in patterns}


def with_store(url: str) -> dict[str, str]:
    """The environment of a runner, which has the keys of that store and of no other kind."""
    protocols = set(re.findall(r"(\w+)://", url))
    keys = [key for kind, keys in _STORES.items() if protocols.intersection(kind) for key in keys]
    return without_store() | _matching([_FSSPEC, *keys] if protocols else [])


@contextmanager
def hiding_store() -> Iterator[None]:
    """Take the store's keys out of a runner's own environment, while a tool's code runs in it."""
    keys = _matching([_FSSPEC, *(key for keys in _STORES.values() for key in keys)])
    hidden = {name: os.environ.pop(name) for name in keys.keys() - without_store().keys()}
    try:
        yield
    finally:
        os.environ.update(hidden)


def _matching(patterns: Sequence[str]) -> dict[str, str]:
    variables = os.environ.items()
    return {name: value for name, value in variables if any(fnmatchcase(name, p) for p in patterns)}
