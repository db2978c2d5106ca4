"""A job has one instance at a time. A trigger records each time that one is taken from its holder."""

import time

_TAKEN_OVER = "OLD.token <> NEW.token"
# An instance reads its clock a moment before it looks for a job.
_TOLERANCE_SECONDS = 0.5


def record_takeovers(deployment):
    sql, on_sqlite = deployment.sql, deployment.on_sqlite
    seconds = "{}.due_at / 1e6" if on_sqlite else "extract(epoch FROM {}.due_at)"
    record = f"INSERT INTO takeovers VALUES (OLD.kind, {seconds.format('OLD')}, {seconds.format('NEW')})"
    trigger = f"CREATE TRIGGER takeover AFTER UPDATE ON jobs FOR EACH ROW WHEN ({_TAKEN_OVER})"
    sql("CREATE TABLE takeovers (kind text, old_lease_end double precision, new_lease_end double precision)")
    if on_sqlite:
        sql(f"{trigger} BEGIN {record}; END")
    else:
        body = f"BEGIN {record}; RETURN NULL; END"
        sql(f"CREATE FUNCTION takeover() RETURNS trigger LANGUAGE plpgsql AS '{body}'")
        sql(f"{trigger} EXECUTE FUNCTION takeover()")


def violations(deployment):
    epoch, lease = time.time() - time.monotonic(), deployment.lease_seconds
    for kind, old_lease_end, new_lease_end in deployment.sql("SELECT * FROM takeovers"):
        renewed_at, taken_at = old_lease_end - lease, new_lease_end - lease
        if taken_at < old_lease_end - _TOLERANCE_SECONDS:
            yield f"a {kind} job changed hands while its lease was in force"
        elif not any(
            epoch + began <= taken_at + _TOLERANCE_SECONDS and renewed_at <= epoch + over + lease
            for began, over in deployment.fault_times
        ):
            yield f"a {kind} job changed hands, though no fault struck"
