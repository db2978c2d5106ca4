"""The states of a reply, and the one table of what moves it between them. docs/architecture.md draws it."""

from enum import Enum, StrEnum, auto


class ReplyStatus(StrEnum):
    """What clients are told."""

    RUNNING = "RUNNING"
    WAITING = "WAITING"
    COMPLETED = "COMPLETED"
    CANCELLED = "CANCELLED"
    FAILED = "FAILED"


class ReplyState(StrEnum):
    # Calling a model, or tools.
    GENERATING = "GENERATING"
    # Asked to stop. The instance that has the lease has all of the text, so only that one can end it.
    CANCELLING = "CANCELLING"
    DISCARDING = "DISCARDING"
    SWITCHING_OFF = "SWITCHING_OFF"
    # For an approval or a client's result, without a lease.
    WAITING = "WAITING"
    COMPLETED = "COMPLETED"
    CANCELLED = "CANCELLED"
    FAILED = "FAILED"

    @property
    def has_ended(self) -> bool:
        return self not in TRANSITIONS

    @property
    def status(self) -> ReplyStatus:
        return ReplyStatus(self) if self.has_ended or self is ReplyState.WAITING else ReplyStatus.RUNNING

    def after(self, trigger: "Trigger", *, has_written: bool = False) -> "ReplyState":
        state = TRANSITIONS.get(self, {}).get(trigger, self)
        return INSTEAD_OF_FAILING.get(self, state) if has_written and state is ReplyState.FAILED else state


class Trigger(Enum):
    CANCEL_AND_KEEP = auto()
    CANCEL_AND_DISCARD = auto()
    AI_SWITCHED_OFF = auto()
    CALLS_AWAIT = auto()
    CALLS_ANSWERED = auto()
    # A permission, a switch or a limit keeps it from its next step.
    STEP_REFUSED = auto()
    # How the last call, of a model or of tools, ended.
    MODEL_FINISHED = auto()
    MODEL_FAILED = auto()
    MODEL_REFUSED = auto()
    CALL_STOPPED = auto()
    # The conversation was scoped or has moved on, so the answer has no place in it.
    ANSWER_REJECTED = auto()
    LEASE_EXPIRED = auto()


# A pair that is not here changes nothing.
TRANSITIONS: dict[ReplyState, dict[Trigger, ReplyState]] = {
    ReplyState.GENERATING: {
        Trigger.CANCEL_AND_KEEP: ReplyState.CANCELLING,
        Trigger.CANCEL_AND_DISCARD: ReplyState.DISCARDING,
        Trigger.AI_SWITCHED_OFF: ReplyState.SWITCHING_OFF,
        Trigger.CALLS_AWAIT: ReplyState.WAITING,
        Trigger.STEP_REFUSED: ReplyState.FAILED,
        Trigger.MODEL_FINISHED: ReplyState.COMPLETED,
        Trigger.MODEL_FAILED: ReplyState.FAILED,
        Trigger.MODEL_REFUSED: ReplyState.FAILED,
        Trigger.CALL_STOPPED: ReplyState.FAILED,
        Trigger.ANSWER_REJECTED: ReplyState.FAILED,
        Trigger.LEASE_EXPIRED: ReplyState.FAILED,
    },
    ReplyState.WAITING: {
        Trigger.CALLS_ANSWERED: ReplyState.GENERATING,
        Trigger.CANCEL_AND_KEEP: ReplyState.CANCELLING,
        Trigger.CANCEL_AND_DISCARD: ReplyState.DISCARDING,
        Trigger.STEP_REFUSED: ReplyState.FAILED,
        Trigger.ANSWER_REJECTED: ReplyState.FAILED,
    },
    ReplyState.CANCELLING: {
        Trigger.MODEL_FINISHED: ReplyState.COMPLETED,
        Trigger.MODEL_FAILED: ReplyState.CANCELLED,
        Trigger.MODEL_REFUSED: ReplyState.FAILED,
        Trigger.CALL_STOPPED: ReplyState.CANCELLED,
        Trigger.ANSWER_REJECTED: ReplyState.FAILED,
        Trigger.LEASE_EXPIRED: ReplyState.FAILED,
    },
    ReplyState.DISCARDING: {
        Trigger.MODEL_FINISHED: ReplyState.CANCELLED,
        Trigger.MODEL_FAILED: ReplyState.CANCELLED,
        Trigger.MODEL_REFUSED: ReplyState.CANCELLED,
        Trigger.CALL_STOPPED: ReplyState.CANCELLED,
        Trigger.ANSWER_REJECTED: ReplyState.CANCELLED,
        Trigger.LEASE_EXPIRED: ReplyState.FAILED,
    },
    ReplyState.SWITCHING_OFF: {
        Trigger.MODEL_FINISHED: ReplyState.FAILED,
        Trigger.MODEL_FAILED: ReplyState.FAILED,
        Trigger.MODEL_REFUSED: ReplyState.FAILED,
        Trigger.CALL_STOPPED: ReplyState.FAILED,
        Trigger.ANSWER_REJECTED: ReplyState.FAILED,
        Trigger.LEASE_EXPIRED: ReplyState.FAILED,
    },
}

# Once a call that can write has been sent. FAILED would tell clients to ask again.
INSTEAD_OF_FAILING = {
    ReplyState.GENERATING: ReplyState.COMPLETED,
    ReplyState.WAITING: ReplyState.COMPLETED,
    ReplyState.SWITCHING_OFF: ReplyState.COMPLETED,
    ReplyState.CANCELLING: ReplyState.CANCELLED,
    ReplyState.DISCARDING: ReplyState.CANCELLED,
}

# The moves that store the question and the answer so far, if any. After a write, every ending does.
STORES_ANSWER = {
    (ReplyState.GENERATING, ReplyState.COMPLETED),
    (ReplyState.CANCELLING, ReplyState.COMPLETED),
    (ReplyState.CANCELLING, ReplyState.CANCELLED),
}
