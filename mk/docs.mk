# make api         writes docs/api.md from scripts/vkchurn/definitions/
# make faults-doc  writes docs/faults.md, and measures its table anew
# make picture     draws docs/defrag.svg from the sample

.PHONY: api faults-doc picture

api:
	$(LUA) -e 'require("tests.support.command").write("docs/api.md", require "tests.api.reference")'

faults-doc: all $(INSIDER) tools-if-missing
	$(RUN_LUA) tests/layer/write_page.lua

picture: all
	$(RUN_LUA) tests/views/picture.lua $(SAMPLE) docs/defrag.svg
