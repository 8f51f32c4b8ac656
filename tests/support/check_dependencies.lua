-- `make lint-dependencies`. Takes the build folder, the layers of core/, and those of scripts/vkchurn/.
local dependencies = require "tests.support.dependencies"

local function words(text)
  local list = {}
  for word in text:gmatch "%S+" do
    list[#list + 1] = word
  end
  return list
end

local is_clean = true
for _, complaints in ipairs {
  dependencies.rings("bindings", arg[1] .. "/bindings"),
  dependencies.rings("layer", arg[1] .. "/layer"),
  dependencies.upward_includes("core", words(arg[2])),
  dependencies.lua_order("scripts/vkchurn", words(arg[3])),
} do
  for _, complaint in ipairs(complaints) do
    io.stderr:write(complaint, "\n")
    is_clean = false
  end
end
os.exit(is_clean)
