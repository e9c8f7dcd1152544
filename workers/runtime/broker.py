"""The Celery app of a farm, which takes its settings from `MTFARM_BROKER` alone.

Celery lets `CELERY_*` variables win over an app's own settings. They may belong to another app in
the user's script, so this one ignores them and leaves them in place.
"""

from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode

from celery import Celery
from celery.loaders.base import BaseLoader
from kombu import pools

from mtfarm.core.errors import InputError
from mtfarm.core.io.checks import check_choice

_TLS_FILES = ("ssl_ca_certs", "ssl_ca_path", "ssl_certfile", "ssl_keyfile")
_TLS_OPTIONS = (*_TLS_FILES, "ssl_cert_reqs", "ssl_check_hostname", "ssl_ciphers")


class _Loader(BaseLoader):  # type: ignore[misc]
    def read_configuration(self, env: str = "") -> None:
        """Import no module of settings, whatever `CELERY_CONFIG_MODULE` names."""


class FarmApp(Celery):  # type: ignore[misc]
    """Messages are acknowledged on receipt: leases, not the broker, bring a lost job back."""

    backend_cls = "disabled"

    def __init__(self, broker: str) -> None:
        self._url, tls = split_tls(broker)
        super().__init__("mtfarm", _Loader, broker=self._url, set_as_current=False, fixups=[])
        self.conf.update(
            accept_content=["json"],
            task_serializer="json",
            task_ignore_result=True,
            task_acks_late=False,
            task_publish_retry=False,
            task_send_sent_event=False,
            worker_send_task_events=True,
            worker_prefetch_multiplier=1,
            worker_disable_prefetch=True,
            worker_enable_prefetch_count_reduction=False,
            worker_cancel_long_running_tasks_on_connection_loss=False,
            broker_use_ssl=tls,
            # The limit is one for the whole process, so another would resize other apps' pools.
            broker_pool_limit=pools.get_limit(),  # type: ignore[no-untyped-call]
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            broker_transport_options={
                "global_keyprefix": "mtfarm:",
                "socket_timeout": 10,
                "socket_connect_timeout": 5,
                "socket_keepalive": True,
                "health_check_interval": 10,
            },
        )

    def connection_for_write(self, url: str | None = None, **options: Any) -> Any:
        return super().connection_for_write(url or self._url, **options)

    connection = connection_for_read = connection_for_write


def split_tls(broker: str) -> tuple[str, dict[str, Any]]:
    """A URL without its `ssl_` options, and redis-py's TLS settings, which verify by default.

    Kombu would verify nothing without `ssl_cert_reqs`, or with a misspelt one. Flower reads no
    such option from a URL.
    """
    address, _, query = broker.partition("?")
    options = dict(parse_qsl(query))
    given = {name: options.pop(name) for name in list(options) if name.startswith("ssl_")}
    if not given and not broker.startswith("rediss://"):
        return broker, {}
    for name, value in given.items():
        check_choice("MTFARM_BROKER's option", name, _TLS_OPTIONS)
        if name in _TLS_FILES and not Path(value).exists():
            raise InputError(
                f"{name} in MTFARM_BROKER names {value}, which is not on this machine."
            )
    required = given.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    check_choice("MTFARM_BROKER's ssl_cert_reqs", required, ("required", "optional", "none"))
    by_name = given.get("ssl_check_hostname", "").lower() != "false" and required != "none"
    url = f"{address}?{urlencode(options)}" if options else address
    return url, given | {"ssl_cert_reqs": required, "ssl_check_hostname": by_name}
