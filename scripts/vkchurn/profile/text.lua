-- Writes a profile as a file that loads back to the same heaps, types and limits.
local fields = require "vkchurn.profile.fields"
local literal = require "vkchurn.base.literal"

---@param profile vkchurn.Profile with heaps and types
---@param description string
---@return string
return function(profile, description)
  local lines = { "-- A vkchurn profile: use it with `vkchurn run --profile THIS_FILE`.", "return {" }
  local function add(format, ...)
    lines[#lines + 1] = format:format(...)
  end
  add("  version = %d,", fields.VERSION)
  add("  description = %q,", description)
  add "  heaps = {"
  for _, heap in ipairs(profile.heaps) do
    add("    { size = %d, device_local = %s },", heap.size, heap.device_local)
  end
  add "  },\n  types = {"
  for _, memory_type in ipairs(profile.types) do
    add("    { heap = %d, flags = %s },", memory_type.heap, literal.value(memory_type.flags))
  end
  add "  },"
  for _, key in ipairs(fields.limits) do
    if profile[key] then add("  %s = %d,", key, profile[key]) end
  end
  add "}\n"
  return table.concat(lines, "\n")
end
