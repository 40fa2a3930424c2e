from lsp.conftest import editor  # noqa: F401
