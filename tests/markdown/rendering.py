from jazz.markdown.render import parse, token_renderer


def render_markdown(text, *, highlighted=True):
    return token_renderer(text, highlighted=highlighted)(parse(text))
