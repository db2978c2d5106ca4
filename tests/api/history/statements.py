from contextlib import contextmanager

import sqlalchemy as sa


@contextmanager
def statements_for(server, person):
    """The parameters of each SQL statement that runs for this person, so none of the server's own upkeep."""
    engine, recorded = server.services.store.database.engine, []

    def record(_connection, _statement, _many, parameters, _options):
        if parameters.get("caller_workspace") == person.client.workspace:
            recorded.append(parameters)

    sa.event.listen(engine, "before_execute", record)
    try:
        yield recorded
    finally:
        sa.event.remove(engine, "before_execute", record)
