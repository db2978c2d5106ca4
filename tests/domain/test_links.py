import pytest

from domain.records.errors import ErrorCode, JazzError
from domain.records.history import Scope, ScopeKind
from domain.records.inputs import valid_scope


def kept(url):
    return valid_scope(Scope(ScopeKind.QUERY, "Open deals", "q1", None, url), ["scope"]).return_url


@pytest.mark.parametrize(
    "url", ["/", "/queries/7?tab=a b#c", "http://host.example", "HTTPS://host.example:8443/é"]
)
def test_a_path_on_the_same_site_or_an_http_url_is_kept_as_given(url):
    assert kept(url) == url


@pytest.mark.parametrize(
    "url",
    [
        *("javascript:alert(1)", "data:text/html,a", "ftp://host.example", "queries/7", " /queries/7"),
        *("//host.example", "/\\host.example", "/\t/host.example", "/a\n", "\\/host.example"),
        *("http:host.example", "http://", "http:///path", "https://[", "httpſ://host.example"),
    ],
)
def test_any_other_link_is_refused(url):
    with pytest.raises(JazzError) as refusal:
        kept(url)
    assert (refusal.value.code, refusal.value.field) == (ErrorCode.INVALID_INPUT, ["scope", "return_url"])
