"""Running code that nobody edits: our methods stand in for the hosts' own. It imports no host itself."""
