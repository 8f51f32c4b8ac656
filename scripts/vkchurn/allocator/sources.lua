-- The files that are installed with vkchurn for testing allocators: headers, VMA's adapter, the examples and the
-- conformance suite.
local sources = {}

local HERE = debug.getinfo(1, "S").source:match "^@(.*/)"
local CHECKOUT = HERE .. "../../../"

-- Installing copies them to the first folder; the others are their places in a checkout.
local FOLDERS = {
  HERE .. "sources/",
  CHECKOUT .. "core/interface/",
  CHECKOUT .. "adapters/vma/",
  CHECKOUT .. "examples/allocators/",
  CHECKOUT .. "scenarios/allocators/",
}

sources.HEADERS = { "vkchurn_allocator.h", "vkchurn_vulkan.h" }
sources.SUITE = {
  "cards.lua",
  "conformance.lua",
  "moves.lua",
  "neighbours.lua",
  "progress.lua",
  "random.lua",
  "refusals.lua",
  "repeatable.lua",
  "reuse.lua",
  "sizes.lua",
  "work.lua",
}

---@param name string a file's
---@return string text
function sources.read(name)
  for _, folder in ipairs(FOLDERS) do
    local file <close> = io.open(folder .. name, "rb")
    if file then return file:read "a" end
  end
  error(("%s is missing from %s"):format(name, FOLDERS[1]))
end

return sources
