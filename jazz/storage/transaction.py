"""One use case's transaction: the repositories, on one session."""

from datetime import datetime

from domain.ports import Clock, Transaction
from domain.records.governance import Plan
from domain.records.signals import Signal
from jazz.storage.jobs import SqlJobs
from jazz.storage.repositories.contents import SqlContents
from jazz.storage.repositories.conversations import SqlConversations
from jazz.storage.repositories.corpora import SqlCorpora, SqlVectors
from jazz.storage.repositories.files import SqlFiles
from jazz.storage.repositories.governance import SqlAuditLog, SqlLedger, SqlWorkspace
from jazz.storage.repositories.knowledge import SqlCollections, SqlDocuments
from jazz.storage.repositories.leases import SqlLeases, SqlReservations
from jazz.storage.repositories.message_details import SqlAnswers, SqlContexts
from jazz.storage.repositories.messages import SqlMessages
from jazz.storage.repositories.platform import SqlPlatform
from jazz.storage.repositories.projects import SqlProjects
from jazz.storage.repositories.quality import SqlInsights, SqlReports
from jazz.storage.repositories.replies import SqlIdempotencyKeys, SqlReplies
from jazz.storage.session import CallerSession


class SqlTransaction(Transaction):
    def __init__(self, session: CallerSession, clock: Clock, default_plan: Plan) -> None:
        self._session = session
        self._clock = clock
        self._now: datetime | None = None
        self.caller = session.caller
        self.signals: list[Signal] = []
        self.conversations = SqlConversations(session)
        self.messages = SqlMessages(session)
        self.answers = SqlAnswers(session)
        self.contexts = SqlContexts(session)
        self.projects = SqlProjects(session)
        self.collections = SqlCollections(session)
        self.documents = SqlDocuments(session)
        self.files = SqlFiles(session)
        self.contents = SqlContents(session)
        self.corpora = SqlCorpora(session)
        self.vectors = SqlVectors(session)
        self.replies = SqlReplies(session)
        self.leases = SqlLeases(session)
        self.reservations = SqlReservations(session)
        self.keys = SqlIdempotencyKeys(session)
        self.workspace = SqlWorkspace(session, default_plan)
        self.ledger = SqlLedger(session)
        self.audit_log = SqlAuditLog(session)
        self.reports = SqlReports(session)
        self.insights = SqlInsights(session)
        self.jobs: SqlJobs = SqlJobs(session)
        self.platform = SqlPlatform(session, default_plan)

    @property
    def now(self) -> datetime:
        # Python 3.11's cached_property has one lock for all instances, which must not be held while waiting.
        if self._now is None:
            # Take the write lock first, so that times follow the order of commits and are never stale.
            self._session.get_bind()
            self._now = self._clock()
        return self._now

    def lock_workspace(self) -> None:
        self._session.lock(whole_workspace=True)

    def announce(self, *signals: Signal) -> None:
        self.signals += signals

    def refund_loaded(self) -> None:
        if self.caller.load_budget:
            self.caller.load_budget.refund(self._session.loaded_bytes)
