"""An email: who wrote to whom and when, its body, and the names of its attachments."""

from email import message_from_bytes, policy

from jazz.files.document import Document
from jazz.files.formats.text import decode
from jazz.files.formats.web import html_text


def read_email(data: bytes) -> Document:
    message = message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=policy.default)
    lines = [f"{name}: {message[name]}" for name in ("From", "To", "Cc", "Date", "Subject") if message[name]]
    bodies = []
    # The HTML form has the tables, and the plain one is often only a note that there is an HTML one.
    main = message.get_body(("html", "plain"))
    others = [part for part in message.iter_attachments() if part.get_content_type() == "message/rfc822"]
    if main:
        content = main.get_payload(decode=True)
        assert isinstance(content, bytes)
        try:
            text = content.decode(main.get_content_charset() or "ascii")
        except (LookupError, UnicodeError):  # Its label is missing or wrong.
            text = decode(content)
        bodies.append(html_text(text) if main.get_content_subtype() == "html" else text)
    for forwarded in others:
        bodies += ["Attached message:", *read_email(forwarded.get_content().as_bytes()).texts]
    files = (part for part in message.walk() if not part.is_multipart() and part is not main)
    lines += [f"Attachment, not read: {name}" for part in files if (name := part.get_filename())]
    return Document(["\n\n".join(["\n".join(lines), *bodies])])
