"""pygls, adapted so that JSON arrives as it was sent and every request gets an answer."""

import logging
import re
import sys
from collections.abc import Generator
from typing import Any, BinaryIO, cast

from cattrs import Converter
from lsprotocol import converters, types
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams, JsonRpcInvalidRequest
from pygls.lsp.server import LanguageServer
from pygls.protocol import (
    JsonRPCNotification,
    JsonRPCRequestMessage,
    JsonRPCResponseMessage,
    LanguageServerProtocol,
    lsp_method,
)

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
_SURROGATE = re.compile("[\ud800-\udfff]")
_LENGTH = re.compile(rb"\s*content-length\s*:\s*(\d+)\s*", re.IGNORECASE)


class Server(LanguageServer):
    def __init__(self) -> None:
        super().__init__(SOURCE, __version__, protocol_cls=_Protocol, converter_factory=_converter)
        for method in _HANDLED_HERE:
            del self.protocol.fm.builtin_features[method]

    def start_io(self, stdin: BinaryIO | None = None, stdout: BinaryIO | None = None) -> None:
        super().start_io(cast(BinaryIO, _AnyHeaders(stdin or sys.stdin.buffer)), stdout)

    def report_server_error(self, error: Exception, source: object) -> None:
        """Log it. pygls would put it in front of the user, who can do nothing about it."""
        if not isinstance(error, JsonRpcException) or error.data:
            log.error("%s %s", error, getattr(error, "data", ""))


class _AnyHeaders:
    """Spells the length's header in the one way that pygls reads."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.read = stream.read

    def readline(self) -> bytes:
        line = self._stream.readline()
        return b"Content-Length: %s\r\n" % match[1] if (match := _LENGTH.fullmatch(line)) else line


class _Protocol(LanguageServerProtocol):
    _is_initialized = False

    @lsp_method(types.INITIALIZE)
    def lsp_initialize(self, params: types.InitializeParams) -> Generator[Any, Any, types.InitializeResult]:
        result = yield from super().lsp_initialize(params)
        self._is_initialized = True
        documents = params.capabilities.text_document
        if not (documents and documents.code_action and documents.code_action.code_action_literal_support):
            result.capabilities.code_action_provider = True  # options are only for clients with literals
        commands = list(COMMANDS)
        result.capabilities.execute_command_provider = types.ExecuteCommandOptions(
            commands=commands, work_done_progress=True
        )
        return result

    def handle_message(self, message: Any) -> None:
        method = getattr(message, "method", None)
        if method in (None, types.EXIT) or not (refusal := self._out_of_turn(method)):
            super().handle_message(message)
        elif hasattr(message, "id"):  # a notification is dropped
            self._send_response(message.id, error=refusal.to_response_error())

    def _out_of_turn(self, method: object) -> JsonRpcException | None:
        if self._shutdown:
            return JsonRpcInvalidRequest("the server has been shut down")
        if method == types.INITIALIZE:
            return (
                JsonRpcInvalidRequest("the server is initialized already") if self._is_initialized else None
            )
        if not self._is_initialized:
            return JsonRpcException("initialize must come first", types.ErrorCodes.ServerNotInitialized.value)
        return None

    def structure_message(self, data: dict[str, Any]) -> Any:
        try:
            return super().structure_message(data)
        except JsonRpcException:
            if "id" in data and "method" in data:
                error = JsonRpcInvalidParams(f"the parameters of {data['method']} are malformed")
                self._send_response(data["id"], error=error.to_response_error())
            elif "id" in data:  # an answer that cannot be read is no answer
                return JsonRPCResponseMessage(id=data["id"], jsonrpc=self.VERSION, result=None)
            raise

    def _serialize_message(self, data: Any) -> Any:
        return _encodable(super()._serialize_message(data))


def _encodable(value: object) -> object:
    """Spell out the bytes of names that are not UTF-8. Strict JSON readers would drop the whole message."""
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub(lambda match: wording.printable(match[0]), value)
    if isinstance(value, dict):
        return {key: _encodable(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_encodable(member) for member in value]
    return value


def _converter() -> Converter:
    """Leaves the JSON of custom messages as dictionaries, where pygls makes named tuples."""
    converter: Converter = converters.get_converter()
    converter.register_structure_hook(
        JsonRPCRequestMessage, lambda m, cls: cls(m["id"], m["method"], m["jsonrpc"], m.get("params"))
    )
    converter.register_structure_hook(
        JsonRPCNotification, lambda m, cls: cls(m["method"], m["jsonrpc"], m.get("params"))
    )
    converter.register_structure_hook(
        JsonRPCResponseMessage, lambda m, cls: cls(m["id"], m["jsonrpc"], m.get("result"))
    )
    converter.register_unstructure_hook(types.MessageActionItem, lambda action: action.fields)
    return converter
