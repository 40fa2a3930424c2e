"""Finds, copies and recovers git's objects, so that removed commits can be restored."""
