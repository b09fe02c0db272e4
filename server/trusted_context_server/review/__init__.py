"""Evidence for reviewers: what a saved response says, how two differ, whether one replays, and policy tests."""
