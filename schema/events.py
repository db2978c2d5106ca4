"""What subscriptions send."""

from collections.abc import Iterable

import strawberry
from strawberry import ID, field

from domain.records.signals import ChangeKind
from domain.use_cases.replies.watching import watchers
from domain.use_cases.replies.watching.html_patches import HtmlPatch as Patch
from schema.common import Node
from schema.context import Context, Info
from schema.describing import from_record, resolved
from schema.history import Reply, find_node
from schema.parts import Part, present_part


@strawberry.type(description="More of an answer, or its end.")
class ReplyEvent:
    event: strawberry.Private[watchers.TextEvent]
    delta: str = field(description="The text since the previous event. The deltas joined are the answer.")
    position: int = field(
        description="The answer's length so far, in code points. Resume with it as `after`."
    )
    reply: Reply | None = field(description="Set on the last event only. Its `text` is the truth.")

    @classmethod
    def of(cls, context: Context, event: watchers.TextEvent) -> "ReplyEvent":
        reply = Reply.of(context, event.reply) if event.reply else None
        return cls(event=event, delta=event.delta, position=event.position, reply=reply)

    @resolved("The whole answer so far, as safe HTML. Selecting it spaces the events 200 ms apart.")
    async def html(self, info: Info) -> str:
        return await info.context.html(self.event.text_so_far())


@strawberry.type(description="A change to a text part's HTML. What it leaves is safe to put in a page.")
class HtmlPatch:
    index: int = field(description="The text part.")
    keep: int = field(description="How much of its HTML stays, from the start, in code points.")
    append: str = field(description="What follows that. It can begin inside a tag.")


@strawberry.type(
    description="A part begins or changes (`part`) or grows (`delta`); or the reply waits or ends (`reply`)."
)
class ReplyPartEvent:
    event: strawberry.Private[watchers.PartEvent]
    cursor: str = field(description="Give it as `after` to resume just past this event, on any instance.")
    part_count: int = field(
        description="Drop any parts at or beyond this index: they came from a call that is being tried again."
    )
    index: int | None = field(description="The part that `part` replaces, or that `delta` extends.")
    delta: str = field(description="More of that part's text. Empty when there is a `part`.")
    part: Part | None = field(description="Takes the place of the part at `index`.")
    reply: Reply | None = field(description="Set when it waits, and at the end. Its `parts` are the truth.")
    html_patches: list[HtmlPatch] = field(
        description="What changed in the text parts' HTML, which starts empty. Apply them after `part`. "
        "Selecting it spaces the events 200 ms apart."
    )

    @classmethod
    def of(
        cls, context: Context, event: watchers.PartEvent, patches: Iterable[Patch] = ()
    ) -> "ReplyPartEvent":
        entry = event.entry
        return cls(
            event=event,
            cursor=event.cursor,
            part_count=entry.part_count,
            index=entry.index,
            delta=entry.delta,
            part=present_part(entry.index, entry.part) if entry.part and entry.index is not None else None,
            reply=Reply.of(context, event.reply) if event.reply else None,
            html_patches=[from_record(HtmlPatch, each, index=each.part_index) for each in patches],
        )

    @resolved(
        "The text part at `index` so far, as safe HTML; null for any other event. `htmlPatches` costs less. "
        "Selecting it spaces the events 200 ms apart."
    )
    async def html(self, info: Info) -> str | None:
        text = self.event.text_so_far()
        return None if text is None else await info.context.html(text)


@strawberry.type(description="A committed change to a conversation, a project or a reply that you can see.")
class Change:
    kind: ChangeKind = field(description="What happened.")
    id: ID | None = field(description="What it happened to; null with RESYNC.")

    @resolved("The thing as it is now, whatever `kind` says; null if it is gone or hidden from you.")
    async def node(self, info: Info) -> Node | None:
        # Read even for DELETED: news from another instance can be overtaken by the change that undid it.
        return None if self.id is None else await find_node(info.context, self.id)
