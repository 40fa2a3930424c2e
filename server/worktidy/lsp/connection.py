"""Adapts pygls, so that JSON arrives as it was sent and every request gets an answer."""

import functools
import json
import logging
import re
from collections.abc import Generator
from typing import Any, BinaryIO, cast

from cattrs import Converter
from lsprotocol import converters, types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method
from pygls.protocol.json_rpc import JsonRPCNotification, JsonRPCRequestMessage, JsonRPCResponseMessage

from worktidy import __version__
from worktidy.core import wording
from worktidy.lsp.commands.definitions import COMMANDS
from worktidy.lsp.protocol import SOURCE

log = logging.getLogger(__name__)

# pygls coerces a command's arguments, cannot cancel it, and splits lines where editors do not.
_HANDLED_HERE = (
    types.WORKSPACE_EXECUTE_COMMAND,
    types.TEXT_DOCUMENT_DID_OPEN,
    types.TEXT_DOCUMENT_DID_CHANGE,
    types.TEXT_DOCUMENT_DID_CLOSE,
)


class Server(LanguageServer):
    def __init__(self) -> None:
        super().__init__(SOURCE, __version__, protocol_cls=_Protocol, converter_factory=message_converter)
        for method in _HANDLED_HERE:
            del self.protocol.fm.builtin_features[method]

    def serve(self, requests: BinaryIO, replies: BinaryIO) -> None:
        self.start_io(cast(BinaryIO, _LenientHeaders(requests)), replies)

    def report_server_error(self, error: Exception, source: object) -> None:
        """Log the error. pygls would show it to the user, who can do nothing about it."""
        if not isinstance(error, JsonRpcException) or error.data:
            log.error("%s %s", error, getattr(error, "data", ""))


class _LenientHeaders:
    """An input stream that respells any Content-Length header in the one way that pygls reads."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.read = stream.read

    def readline(self) -> bytes:
        line = self._stream.readline()
        match = re.fullmatch(rb"\s*content-length\s*:\s*(\d+)\s*", line, re.IGNORECASE)
        return b"Content-Length: %s\r\n" % match[1] if match else line


class _Protocol(LanguageServerProtocol):
    """Refuses the requests that pygls would leave unanswered: malformed ones, and those out of order."""

    is_initialized = False
    is_shut_down = False

    @lsp_method(types.INITIALIZE)
    def lsp_initialize(self, params: types.InitializeParams) -> Generator[Any, Any, types.InitializeResult]:
        result = yield from super().lsp_initialize(params)
        self.is_initialized = True
        documents = params.capabilities.text_document
        if not (documents and documents.code_action and documents.code_action.code_action_literal_support):
            result.capabilities.code_action_provider = True  # options are only for clients with literals
        result.capabilities.execute_command_provider = types.ExecuteCommandOptions(
            commands=list(COMMANDS), work_done_progress=True
        )
        return result

    def get_message_type(self, method: str) -> type[Any] | None:
        # This goes out as plain JSON, since lsprotocol has no place for the further fields of a button.
        return None if method == types.WINDOW_SHOW_MESSAGE_REQUEST else super().get_message_type(method)

    def handle_message(self, message: Any) -> None:
        method, request_id = getattr(message, "method", None), getattr(message, "id", None)
        if method in (None, types.EXIT):
            super().handle_message(message)
        elif self.is_shut_down:
            self._refuse(request_id, types.ErrorCodes.InvalidRequest, "the server has been shut down")
        elif self.is_initialized and method == types.INITIALIZE:
            self._refuse(request_id, types.ErrorCodes.InvalidRequest, "the server is initialized already")
        elif not self.is_initialized and method != types.INITIALIZE:
            self._refuse(request_id, types.ErrorCodes.ServerNotInitialized, "initialize must come first")
        else:
            self.is_shut_down = method == types.SHUTDOWN
            super().handle_message(message)

    def structure_message(self, data: dict[str, Any]) -> Any:
        try:
            return super().structure_message(data)
        except JsonRpcException:
            if "method" in data:
                cause = f"the parameters of {data['method']} are malformed"
                self._refuse(data.get("id"), types.ErrorCodes.InvalidParams, cause)
            elif "id" in data:  # an answer that cannot be read counts as no answer
                return JsonRPCResponseMessage(id=data["id"], jsonrpc=self.VERSION, result=None)
            raise

    def _refuse(self, request_id: object, code: types.ErrorCodes, cause: str) -> None:
        """Answer a request with an error. A notification has no id, and gets no answer."""
        if request_id is not None and self.writer:
            error = {"code": code.value, "message": cause}
            body = json.dumps({"jsonrpc": self.VERSION, "id": request_id, "error": error}).encode()
            self.writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))


@functools.cache
def message_converter() -> Converter:
    converter: Converter = converters.get_converter()
    # These get their fields as sent, so that custom JSON stays dictionaries. pygls would make named tuples.
    for kind in (JsonRPCRequestMessage, JsonRPCNotification, JsonRPCResponseMessage):
        converter.register_structure_hook(kind, lambda sent, cls: cls(*map(sent.get, cls.__match_args__)))
    converter.register_unstructure_hook(str, _encodable)
    return converter


def _encodable(text: str) -> str:
    """Spell out the bytes of a name that is not UTF-8. Strict JSON readers would drop the whole message."""
    return text if text.isascii() else re.sub("[\ud800-\udfff]", lambda m: wording.printable(m[0]), text)
