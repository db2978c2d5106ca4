"""Showing other people's text to an operator."""


def printable(text: str) -> str:
    """Control characters are spelt out, so that the text cannot forge a line or steer the terminal."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
