# The tests of kills and of attach cycles, at their full count.

.PHONY: check-soak

check-soak:
	$(INSTALL_ALL)
	$(SUBMAKE) -s all
	SOAK_COUNT=200 $(PYTEST) tests/e2e/safety/test_soak.py
