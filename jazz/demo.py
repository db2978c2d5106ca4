"""The demo's one caller, and the samples that it starts with."""

from domain.callers import Caller, Permission

DEMO_CALLER = Caller("demo", "sample-owner", frozenset(Permission))
