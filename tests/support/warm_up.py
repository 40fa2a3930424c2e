"""The fork server imports this last. It does once what each forked command would do on first use."""

import dataclasses
import gc

from worktidy.core.value import Value

pending = Value.__subclasses__()
while pending:
    dataclasses.fields(kind := pending.pop())
    pending += kind.__subclasses__()
gc.freeze()
