# make view-tests  drives the report in Chromium and the window under Xvfb
# make picture     draws docs/defrag.svg from the sample

CI_TARGETS += view-tests
CI_PACKAGES += chromium xvfb xdotool x11-apps

.PHONY: view-tests picture

view-tests: all
	@$(MAKE) --no-print-directory specs SPECS=tests/views

picture: all
	$(LUA_ENV) $(LUA) tests/views/picture.lua $(SAMPLE) docs/defrag.svg
