local choices = require "tests.oracle.model.choices"
local programs = require "tests.oracle.programs"

local COUNT = os.getenv "VKCHURN_SANITIZED" and 600 or 1000

local HAZARDS = {
  "missing_barrier",
  "wrong_layout",
  "queue_hazard",
  "host_hazard",
  "in_use",
  "pass_ended_early",
  "alias_hazard",
  "wrong_owner",
  "undefined_contents",
  "missing_flush",
  "missing_invalidate",
  "stale_mapping",
}
local WEAKENED =
  { "wait", "barrier", "stage", "access", "region", "flush", "invalidate", "alias", "handover" }
local RARELY_NEEDED = {
  "acquire of a range",
  "buffer with several owners",
  "use without a transfer",
  "use of a release that was never acquired",
  "layout changes in submission order",
  "layout change from no stage after a semaphore",
  "read of what an alias wrote",
}

describe("the checker", function()
  it("agrees with the oracle on random programs", function()
    local _, difference = programs.run { count = 150, first = 3000001 }
    assert(not difference, difference)
  end)

  it("agrees on many more, which meet every hazard and follow its advice #long", function()
    local tally, difference = programs.run { count = COUNT, first = 1 }
    assert(not difference, difference)
    for _, code in ipairs(HAZARDS) do
      assert(tally[code] and tally["advice followed: " .. code], code)
    end
    for rule in pairs(choices.CODES) do
      assert(tally["refused: " .. rule], rule)
    end
    for _, rule in ipairs(RARELY_NEEDED) do
      assert(tally["accepted: " .. rule], rule)
    end
    local caught = 0
    for _, what in ipairs(WEAKENED) do
      caught = caught + assert(tally["weakened, and caught: " .. what], what)
    end
    assert(caught > COUNT / 4 and tally["bytes compared"] > 20 * COUNT)
  end)

  it("accepts only what the system's validation layer does #long", function()
    local _, difference = programs.run { count = 200, first = 1000001, validate = true }
    assert(not difference, difference)
  end)

  it("chains a layout change by stage in a way that the system's layer accepts #nosanitize", function()
    local dev <close> = require("vkchurn").open { barriers = "manual", validate = true }
    local usage = { "storage", "transfer_src" }
    local texture = dev:texture { width = 4, height = 4, format = "r8g8b8a8_uint", usage = usage }
    local cmd = dev.graphics:commands():barrier(texture, "none", "shader_write", { layout = "general" })
    cmd:write(dev:descriptor_set { texture }, 1):barrier(texture, "shader_write", "transfer_read")
    cmd:barrier(texture, "transfer_write", "transfer_read", { layout = "transfer_src" }):submit()
    texture:verify(1)
  end)

  it("judges alike under a profile with memory that is not coherent", function()
    local _, difference = programs.run { count = 40, first = 2000001, profile = "mali" }
    assert(not difference, difference)
  end)
end)
