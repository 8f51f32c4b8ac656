# make api  writes docs/api.md from scripts/vkchurn/definitions/

.PHONY: api

api:
	$(LUA) -e 'require("tests.support.command").write("docs/api.md", require "tests.api.reference")'
