"""Whatever a name holds, a Markdown hover shows that very text."""

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from worktidy.lsp.features.hover import Markdown

PIECES = [*"\\`*_[]()<>&~|#@!-+=.:/ a1é", "www.", "http://", "&amp;", "$(bug)", "command:quit", "<b>"]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1).map("".join).map(str.strip).filter(bool)


@given(TEXTS)
def test_names_stay_text(name):
    markup = Markdown()
    written = markup.paragraphs(markup.strong(name), markup.bullets([name]), markup.code(name))

    blocks = MarkdownIt().enable("strikethrough").parse(written)

    parts = [[(t.type, t.content) for t in block.children if t.content] for block in blocks if block.children]
    assert parts == [[("text", name)], [("text", name)], [("code_inline", name)]]
    assert not any(sign in markup.text(name).replace("\\:", "") for sign in ("://", "www."))
