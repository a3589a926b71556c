"""Jobs and checks that run in more than one setting: here, with fallbacks forced, or in a VM."""
