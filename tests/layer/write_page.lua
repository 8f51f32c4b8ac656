local page = require "tests.layer.page"

local rows = page.measure(assert(require("tests.support.layers").current(), "run make tools first"))
require("vkchurn.base.output").write(page.path, page.text(rows))
