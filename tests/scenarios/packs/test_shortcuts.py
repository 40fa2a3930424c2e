"""What a pack writes by hand, for speed, is byte for byte what the standard library would write."""

import json
import tarfile
from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from worktidy.trash.packs import archive, layout

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)
numbers = st.sampled_from([0, 1, 1000, 8**7 - 1, 8**7, 8**11 - 1, 8**11])


def plain_member(name="worktree/a.txt", kind=tarfile.REGTYPE, comment="work"):
    member = tarfile.TarInfo(name)
    member.type, member.pax_headers = kind, {"mtime": "1700000000.123456789", "comment": comment}
    return member


def test_an_ordinary_file_takes_the_shortcut():
    assert archive._plain_header(plain_member()) == plain_member().tobuf(tarfile.PAX_FORMAT)


@seeded
@given(
    st.builds(
        lambda text, length: (text * 101)[:length],
        st.text("aZ. \n\xe9", min_size=1, max_size=2),
        st.integers(1, 102),
    ),
    st.sampled_from([tarfile.REGTYPE, tarfile.DIRTYPE, tarfile.FIFOTYPE]),
    st.integers(0, 95),
    st.tuples(numbers, numbers, numbers | st.just(-1)),
)
def test_a_header_is_tarfiles(name, kind, length, fields):
    member = plain_member(name, kind, "x" * length)
    member.uid, member.size, member.mtime = fields
    assert archive._plain_header(member) in (None, member.tobuf(tarfile.PAX_FORMAT))


@seeded
@given(st.text(st.characters() | st.just("\udcff")), st.text(), st.integers())
def test_a_row_of_the_manifest_is_json(name, module, mtime_ns):
    file = layout.GitFile(name, 0o100644, mtime_ns, 7, "ab" * 20, module)
    status = SimpleNamespace(st_mode=file.mode, st_mtime_ns=mtime_ns, st_size=file.size)
    row = layout.git_row(name, status, file.blob, module)
    assert json.loads(row) == json.loads(json.dumps({"git": file._asdict()}))
