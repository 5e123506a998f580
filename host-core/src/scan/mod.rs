//! Which files of a work tree changed between two moments.
