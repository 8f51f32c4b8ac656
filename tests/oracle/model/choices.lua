-- What vkchurn chooses where Vulkan leaves a result undefined, or names no fault. None of this is a rule of Vulkan.
local contents = require "tests.oracle.model.contents"

local choices = {}

-- Vulkan lets a program read undefined contents. vkchurn refuses, with a code for each reason that they are undefined.
choices.READING =
  { unwritten = "undefined_contents", alias = "undefined_contents", ownership = "wrong_owner" }

-- The code for breaking each rule of Vulkan.
choices.CODES = {
  ["acquire without a release"] = "wrong_owner",
  ["halves name other queues"] = "wrong_owner",
  ["halves name other ranges"] = "wrong_owner",
  ["halves name other layouts"] = "wrong_layout",
  ["new layout is undefined"] = "wrong_layout",
  ["layout change from the host's stage"] = "invalid_argument",
  ["layout lacks its usage"] = "invalid_argument",
  ["scope is not of this queue"] = "invalid_argument",
  ["transfer names the host's stage"] = "invalid_argument",
}

local function rivals(resource)
  local found = {}
  for _, cell in ipairs(resource.cells) do
    for _, alias in ipairs(cell.aliases) do
      found[alias.resource] = true
    end
  end
  return found
end

-- Of resources that alias, only one is active, and to use another is an `alias_hazard`. A new one is active unless it
-- aliases one that is.
function choices.starts_inactive(resource, holds_memory)
  for rival in pairs(rivals(resource)) do
    if not rival.inactive and holds_memory(rival) then return true end
  end
  return false
end

-- cmd:alias also discards an image, as a barrier from the layout "undefined" does.
function choices.activate(resource, journal)
  for rival in pairs(rivals(resource)) do
    journal:set(rival, "inactive", true)
  end
  journal:set(resource, "inactive", false)
  for _, cell in ipairs(resource.texture and resource.cells or {}) do
    contents.lose({ cell }, "alias", journal)
    journal:set(cell.subresource, "layout", "undefined")
  end
end

return choices
