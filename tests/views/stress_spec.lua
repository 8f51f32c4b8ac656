local command = require "tests.support.command"
local manual = require "tests.support.manual"
local page = require "tests.views.report_page"

describe("the walk-through of docs/stress.md", function()
  it("goes from a flicker to its cause, with a report that shows both images and their difference", function()
    local display <close> = require "tests.support.display"()
    local files = {}
    for _, name in ipairs { "flicker.c", "flicker.comp" } do
      files[name] = command.read(command.root .. "/examples/" .. name)
    end
    local suite = require("tests.support.suite").new({}, files)
    assert.equal(5, manual.follow("docs/stress.md", suite, display.env))

    local browser = page.browser
    browser:open(suite.folder .. "/flicker.html")
    assert.equal("host_hazard in frame 1", browser:text ".fault h2")
    assert.matches("The difference: [%d,]+ pixels", browser:text ".images")
    -- This is a pixel at the top of the ball of frame 1, which has moved on in the late driver's image.
    local colours = browser:eval [[[...document.querySelectorAll(".images canvas")].map(
      (canvas) => canvas.getContext("2d").getImageData(205, 110, 1, 1).data.slice(0, 3).join(" "))]]
    assert.same({ "255 192 64", "32 48 64", "255 0 200" }, colours)
    page.finish_test(assert)
  end)
end)
