# make install-tests  installs vkchurn in each way, into scratch folders, and runs the sample from there

CI_TARGETS += install-tests
CI_PACKAGES += git luarocks

.PHONY: install-tests

install-tests: deb dist
	$(WITH_TOOLS) VKCHURN_BUILD="$(abspath $(BUILD))" $(LUA) $(BUSTED) tests/install
