local page = require "tests.views.report_page"
local theme = require("vkchurn.views.palette").light

describe("the report in Firefox", function()
  it("draws each kind of page, and follows a click", function()
    local firefox <close> = require "tests.support.firefox"()
    firefox:open(page.report "cases")
    assert.equal("out_of_memory in frame 12", firefox:text ".fault h2")
    assert.is_true(firefox:eval(page.counting(".map", theme.texture)) > 100)
    firefox:click "nav a[href='#1']"
    firefox:click "#passes tbody td"
    assert.matches("Pass 1 has 10 moves in flight", firefox:text "#state")
    firefox:click ".stages [name=after]"
    assert.equal("Frame 21, between passes 1 and 2", firefox:text "#moment")
    assert.matches("pass=1", firefox:eval "location.hash")

    firefox:open(page.race())
    assert.matches("Frame 3.*the CPU has written bytes 0 to 255", firefox:text ".events")
    firefox:open(page.sweep())
    assert.matches("peak_reserved", firefox:text "#values")
    assert.is_true(firefox:eval "document.querySelectorAll('.chart circle').length" > 0)
    firefox:open(page.uneven_dump() .. "#2")
    assert.matches("^Freed\n32 MiB", firefox:text ".tiles")
  end)
end)
