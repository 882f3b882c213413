"""Stores the user's AWS keys as the secret with which the scheduler reads one of their buckets."""

import importlib
import os
import re
from collections.abc import Iterable, Mapping

from muster._connection.scheduler import Scheduler
from muster._display.console import note
from muster._errors import InvalidRequestError
from muster.v1.access_service_pb2 import ListSecretsRequest, SetSecretRequest
from muster.v1.job_pb2 import JobSpec

S3_SCHEME = "s3://"

_BUCKET = r"s3://([a-z0-9][a-z0-9._-]{0,62})(?:/|$)"
_AWS_LINE = r"""(?m)^[ \t]*(?:export[ \t]+)?(AWS_\w+)[ \t]*=[ \t]*(['"]?)([^\s'"$#]+)\2(?!\S)"""
_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
# Not the machine's role, which is not its user's to hand on, nor a role that may derive from it.
_OWN_SOURCES = ("shared-credentials-file", "config-file", "custom-process", "sso")


def send_bucket_keys(scheduler: Scheduler, urls: Iterable[str], job: JobSpec | None = None) -> None:
    """Without any keys here, those that are stored stay. The scheduler refuses a malformed URL."""
    url_of = {secret_name(found[1]): url for url in urls if (found := re.match(_BUCKET, url))}
    if not url_of or not (access := find_access(_variables_of(job) if job else {})):
        return
    stored = scheduler.call(scheduler.access.ListSecrets, ListSecretsRequest()).names
    has_keys = _KEYS[0] in access
    for name in sorted(url_of if has_keys else url_of.keys() - stored):
        request = SetSecretRequest(name=name, value=to_env_file(access), bucket_url=url_of[name])
        scheduler.call(scheduler.access.SetSecret, request)
        if has_keys and name not in stored:
            note(
                f"Your AWS keys are stored as your secret {name}, with which the cluster reads "
                "that bucket for your jobs."
            )


def secret_name(bucket: str) -> str:
    return "S3_" + re.sub("[.-]", "_", bucket.upper())


def find_access(of_job: Mapping[str, str]) -> dict[str, str]:
    """By variable. The job's go before this process's, and those before the profile in ~/.aws."""
    sources = [of_job, os.environ]
    sources.append(_read_profile(with_keys=not any(each.get(_KEYS[0]) for each in sources)))

    def first(*names: str) -> str:
        return next((each[name] for each in sources for name in names if each.get(name)), "")

    keys = next((each for each in sources if each.get(_KEYS[0])), {})
    access = {
        "AWS_ENDPOINT_URL": first("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"),
        "AWS_REGION": first("AWS_REGION", "AWS_DEFAULT_REGION"),
        **{name: keys.get(name) for name in _KEYS},
    }
    return {name: value for name, value in access.items() if value}


def to_env_file(access: dict[str, str]) -> str:
    for name, value in access.items():
        if "'" in value or not value.isprintable():
            # Not repeated, since it may be a key.
            raise InvalidRequestError(f"{name} has a quote or a control character; take that out")
    return "".join(f"{name}='{value}'\n" for name, value in access.items())


def _variables_of(job: JobSpec) -> dict[str, str]:
    """Only the scheduler reads secret files in full. Keys need no escapes and no ${NAME}."""
    texts = (file.content.decode("utf-8-sig", "replace") for file in job.own_secrets.files)
    lines = (line for text in texts for line in re.findall(_AWS_LINE, text))
    return {name: value for name, _, value in lines} | dict(job.env)


def _read_profile(with_keys: bool) -> dict[str, str]:
    """By variable. Empty unless botocore is installed."""
    try:
        session = importlib.import_module("botocore.session").Session()
        errors = importlib.import_module("botocore.exceptions")
    except ImportError:
        return {}
    try:
        settings = session.get_scoped_config()
        profile = {
            "AWS_ENDPOINT_URL": settings.get("endpoint_url", ""),
            "AWS_REGION": settings.get("region", ""),
        }
        if with_keys:
            session.set_config_variable("defaults_mode", "legacy")  # "auto" asks the machine.
            chain = session.get_component("credential_provider")
            chain.providers = [each for each in chain.providers if each.METHOD in _OWN_SOURCES]
            if found := chain.load_credentials():
                keys = found.get_frozen_credentials()
                values = keys.access_key, keys.secret_key, keys.token
                profile.update(zip(_KEYS, values, strict=True))
    except (errors.BotoCoreError, errors.ClientError, OSError, ValueError) as error:
        if not with_keys:
            return {}
        raise InvalidRequestError(
            f"cannot read your AWS profile ({error}); fix that, or set AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY"
        ) from None
    return profile
