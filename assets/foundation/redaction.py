"""Removing passwords, tokens and signatures from URLs."""

import re

# `pathlib` collapses "://" to ":/". A user name may contain "@", and "[" starts an IPv6 address. A colon that starts
# "::" in a chained URL does not start a password.
_USER = r"(?P<scheme>\w\w://?)[^\s/:\[]*:(?!:[\w+.-]+:)"
_NOT_A_PORT = r"(?!\d+(?:[/\s]|$))"
# As in RFC 3986, the password ends at the last "@" before the path. Failing that, it contains a "/".
_PASSWORD_IN_URL = re.compile(rf"{_USER}(?P<password>[^/]*|{_NOT_A_PORT}.*)@")
_PASSWORD_IN_TEXT = re.compile(rf"{_USER}(?:{_NOT_A_PORT}\S*|[^\s/]*)@")
_HTTP_TOKEN = re.compile(r"(?P<scheme>https?://?)[^\s/]*@", re.IGNORECASE)
_HTTP_QUERY = re.compile(r"(https?://?[^?\s]*)\?\S*", re.IGNORECASE)  # a signed URL's signature


def find_password(url: str) -> str | None:
    """The password of `scheme://user:password@host`, or None."""
    match = _PASSWORD_IN_URL.search(url)
    return match["password"] if match else None


def redact_url(url: str) -> str:
    """`url` without its credentials. It names the same host and path. A local path is returned unchanged."""
    return _redact_http(_PASSWORD_IN_URL.sub(r"\g<scheme>", url)) if "://" in url else url


def redact_text(text: str) -> str:
    """`text` without the credentials of any URL in it. Where a password's end is ambiguous, the last "@" is used."""
    return _redact_http(_PASSWORD_IN_TEXT.sub(r"\g<scheme>", text))


def _redact_http(text: str) -> str:
    return _HTTP_QUERY.sub(r"\1", _HTTP_TOKEN.sub(r"\g<scheme>", text))
