"""The enums. Any of them may gain values."""

from domain.records.errors import ErrorCode
from domain.records.governance import (
    AuditAction,
    ModelRequestPurpose,
    ModelRequestStatus,
    UsageGrouping,
    UsageOrder,
)
from domain.records.history import ConversationOrder, ConversationState, Rating, Role, ScopeKind
from domain.records.library.files import FileExtent
from domain.records.library.knowledge import Audience, DocumentStatus
from domain.records.quality import DocumentOrder
from domain.records.replies.evidence import ReplyNotice
from domain.records.replies.parts import ToolCallStatus
from domain.records.replies.states import ReplyStatus
from domain.records.signals import ChangeKind
from schema.describing import describe_enum

describe_enum(
    ConversationState,
    "Where a conversation is in its life.",
    NEW="It has no messages yet.",
    ACTIVE="It has messages.",
    ARCHIVED="It is hidden from the default lists, with its messages kept.",
)
describe_enum(
    ConversationOrder,
    "The time by which conversations are listed, newest first.",
    UPDATED_AT="By `updatedAt`: any change moves a conversation to the top.",
    LAST_MESSAGE_AT="By `lastMessageAt`: renaming, moving and archiving leave it in its place.",
)
describe_enum(
    ScopeKind,
    "The part of the host that a scoped conversation belongs to.",
    QUERY="A saved list of records.",
    DIRECTORY="A directory.",
)
describe_enum(
    Role,
    "Who wrote a message.",
    USER="The person.",
    ASSISTANT="Jazz, or one of the host's own assistants.",
)
describe_enum(Rating, "What the person thought of an answer.", UP="It helped.", DOWN="It did not help.")
describe_enum(
    ReplyStatus,
    "How far a reply has come.",
    RUNNING="The model is still answering, or tools are running.",
    WAITING="A tool call awaits your approval or your client's result, for up to 24 hours.",
    COMPLETED="The question and its answer are stored.",
    CANCELLED="The person stopped it. `messages` says whether the answer so far was kept.",
    FAILED="Nothing was stored. `error` says why.",
)
describe_enum(
    ToolCallStatus,
    "How far a tool call has come.",
    AWAITING_APPROVAL="Answer it with `toolCallApprove` or `toolCallDeny`.",
    AWAITING_RESULT="The client that offered the tool runs it, and answers with `toolCallComplete`.",
    RUNNING="It is with its server, or is sent once the calls beside it are answered.",
    SUCCEEDED="It gave a result.",
    FAILED="It was not valid, could not be sent, or gave an error.",
    DENIED="It was denied, or its reply ended first. It did not run.",
    UNKNOWN="Its outcome was lost, so it may have run. It is never sent again.",
)
describe_enum(
    ChangeKind,
    "What happened to something that you can see.",
    CREATED="It is new, or has just become visible to you.",
    UPDATED="It changed. For a reply: it waits, was answered, or ended.",
    DELETED="It is gone, or no longer visible to you.",
    RESYNC="Sent first, and whenever changes may have been missed: fetch again what you show.",
)
describe_enum(
    ModelRequestPurpose,
    "What a call to a model was for.",
    REPLY="An answer, or a step of one.",
    EMBEDDING="The vectors of a question, or of some passages.",
    EVALUATION="A case of an evaluation.",
)
describe_enum(
    ModelRequestStatus,
    "How a call to a model went.",
    RUNNING="It is under way, and has not been counted yet.",
    COMPLETED="The provider finished its answer.",
    CANCELLED="It was stopped by a cancel, a delete or the AI switch.",
    FAILED="The provider failed, or the server running it did.",
)
describe_enum(
    UsageGrouping,
    "What each row of a usage report stands for.",
    PERSON="One person. Erased people share the row whose key is null.",
    MODEL="One model.",
    DAY="One UTC day, such as 2026-03-14.",
    ASSISTANT="One assistant, by its key. Calls that were not through one share the row whose key is null.",
)
describe_enum(
    UsageOrder,
    "The order of a usage report's rows.",
    KEY="By `key`, ascending.",
    TOKENS="By input plus output tokens, the most first.",
)
describe_enum(
    AuditAction,
    "What an audit event records.",
    SETTINGS_CHANGED="A workspace's settings or plan changed; `detail` has the new values.",
    PROJECT_SHARED="A project was shared with the workspace.",
    PROJECT_UNSHARED="A project became private again.",
    PROJECT_DELETED="A project was deleted.",
    CONVERSATION_DELETED="A conversation was deleted by its owner.",
    CONVERSATION_EXPIRED="A conversation was deleted by the retention setting.",
    CONVERSATION_EXPORTED="A conversation was downloaded.",
    HISTORY_EXPORTED="A person's whole history was exported.",
    PERSON_ERASED="A person was erased. Who it was is not kept.",
    MENTIONS_ERASED="What mentioned someone was erased, by the operator; `detail` has the counts.",
    WORKSPACE_ERASED="Everyone in a workspace was erased, by the operator.",
    TOOL_CALLED="A tool that can write was called in a conversation; `detail` names it.",
    FILE_DELETED="A file was deleted by its owner.",
    COLLECTION_CREATED="A collection was created; `detail` has its key and permission.",
    COLLECTION_CHANGED="A collection's name, description or permission changed.",
    COLLECTION_DELETED="A collection was deleted, with its documents.",
    DOCUMENT_SAVED="A document was added, replaced or retitled; `detail` has its collection's key.",
    DOCUMENT_DELETED="A document was deleted.",
)
describe_enum(
    Audience,
    "Who can read a collection.",
    WORKSPACE="Its own workspace.",
    EVERYONE="Every workspace. Only the platform's workspace can have such a collection.",
)
describe_enum(
    DocumentStatus,
    "How far a document is indexed.",
    INDEXING="It is not yet found by its meaning.",
    READY="It is fully indexed.",
    FAILED="Indexing it failed, and will be tried again. `error` says why.",
)
describe_enum(
    DocumentOrder,
    "The count by which insights list documents.",
    SENT="By `sent`.",
    CITED="By `cited`.",
    RATED_DOWN="By `ratedDown`.",
)
describe_enum(
    FileExtent,
    "How much of an attached file a model was given.",
    WHOLE="All of its text, or the image.",
    PASSAGES="Only its best passages, since the whole did not fit.",
    LEFT_OUT="Only its name: there was no room, or the model does not see images.",
)
describe_enum(
    ReplyNotice,
    "Something that a reply had to do without. Tell the person, beside the answer.",
    PROJECT_UNAVAILABLE="The project was not available, so this is unfiled and had none of its files.",
    TOOLS_UNAVAILABLE="A tool server was down or slow, so the model had none of its tools.",
)
describe_enum(
    ErrorCode,
    "Why something was refused or failed. For a code that you do not know, show the error's `message`.",
    INVALID_INPUT="An argument breaks a rule; `field` says which.",
    NOT_FOUND="The id names nothing that you can see.",
    FORBIDDEN="It needs a permission that you lack, or belongs to a colleague.",
    SCOPED_CONVERSATION="Jazz does not answer in a scoped conversation; `returnUrl` says where to continue.",
    IDEMPOTENCY_CONFLICT="The idempotency key was already used with other input.",
    MODEL_UNAVAILABLE="The model gave no answer. Trying again may work.",
    MODEL_REFUSED="The provider's content filter stopped the answer.",
    UNAVAILABLE="The database is locked, full or gone, or the server is restarting. Try again.",
    LIMIT_EXCEEDED="The request is past a limit that the message names.",
    CONFLICT="That answer or tool call can no longer change.",
    INTERNAL="Something unexpected went wrong on the server.",
    INTERRUPTED="The server that ran the reply stopped. Ask again.",
    AI_DISABLED="The workspace's AI switch is off.",
    ALLOWANCE_EXCEEDED="Too little of this month's token allowance is left.",
    RATE_LIMITED="Too many replies or waiting requests; `retryAfterSeconds` says how long to wait.",
)
