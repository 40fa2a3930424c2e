"""The tests that need what some systems lack, for each feature of `systems.py`.

A row is any part of a test's name, `folder/file.py::test[case]`.
"""

NEEDS = {
    "byte-names": [r"\udc", "test_round_trip.py::test_sparse_files_stay_sparse"],
    "modes": [
        "test_ralph.py::test_a_file_that_cannot_be_removed_is_reported",
        "test_registry.py::test_a_write_back_keeps_what_it_did_not_change",
        "test_stored_trash.py::test_it_is_restored",
        "test_empty.py::test_journal_that_may_not_be_written",
        "test_free.py::test_packs_are_as_private_as_the_trash",
        "test_sizes.py::test_trashed_files_are_closed_to_other_users",
        "test_long_walks.py::test_a_reverted_mode_is_seen",
        "test_stored_format.py::test_it_is_restored",
        "test_stored_format.py::test_version_2_is_listed_read_and_restored",
        "test_location.py::test_a_folder_that_cannot_be_listed",
        "test_pack_faults.py::test_change_after_sorting[<lambda>",
        "differs_only_in_mode]",
        "mode_change_that_config_hides]",
    ],
    "linux": ["test_deep_edits.py::"],
    "posix": [
        "test_kills.py::test_killed_at_random_moments",
        "test_round_trip.py::test_sparse_files_stay_sparse_and_sockets_are_skipped",
        "test_fetch.py::test_nothing_outlives_the_command",
    ],
    "scripts": [
        "test_surroundings.py::",
        "test_settings.py::test_the_time_limit_of_a_git_call",
        "test_before_remove.py::",
    ],
    "sh": ["test_streaming_git.py::test_silence_times_out"],
}


def of(test):
    listed = [feature for feature, parts in NEEDS.items() if any(part in test.nodeid for part in parts)]
    return listed + (["scripts"] if "git_spy" in test.fixturenames else [])
