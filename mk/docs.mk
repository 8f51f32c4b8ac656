# make api         writes docs/api.md from scripts/vkchurn/definitions/, and the tables of codes in docs/command.md
# make faults-doc  writes docs/faults.md, and measures its table anew
# make picture     takes docs/report.png, a picture of the sample's report

.PHONY: api faults-doc picture

api:
	$(LUA) -e 'require("tests.support.command").write("docs/api.md", require "tests.api.reference")'
	$(RUN_LUA) -e 'require("tests.support.command").write("docs/command.md", require "tests.api.code_tables")'

faults-doc: all $(INSIDER) tools-if-missing
	$(RUN_LUA) tests/layer/write_page.lua

picture: all
	@$(INSTALL_PACKAGES) chromium pngquant
	$(RUN_LUA) tests/views/picture.lua $(SAMPLE) $(BUILD)/report.png
	pngquant --force --nofs --strip --output docs/report.png 128 $(BUILD)/report.png
