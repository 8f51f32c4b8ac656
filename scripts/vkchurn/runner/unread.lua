-- Stops the command for a `--set` that nothing reads. It is most likely a typo, and its runs
-- only look like a comparison.
local allocator = require "vkchurn.allocator"
local params = require "vkchurn.scenario.params"
local status = require "vkchurn.base.status"
local tables = require "vkchurn.base.tables"

---@param files string[]
---@param name string
---@return boolean
local function is_quoted_in(files, name)
  for _, path in ipairs(files) do
    local file <close> = io.open(path, "rb")
    local text = file and file:read "a" or ""
    if text:find('"' .. name .. '"', 1, true) or text:find("'" .. name .. "'", 1, true) then return true end
  end
  return false
end

---A shard, or a scenario that failed or skipped, may not have reached the call that reads a parameter. After such a
---run, a name that stands in one of the files counts as read.
---@param read table<string, true> the names that scenarios have asked for
---@param allocators table<string, true> those that cases have run on
---@param complete boolean every case of every shard ran to its end
---@param files string[]
---@param settings vkchurn.Settings
return function(read, allocators, complete, files, settings)
  for _, name in ipairs(params.device_options) do
    read[name] = true
  end
  local has_options = false
  for _, name in ipairs(tables.append(tables.sorted_keys(allocators), settings.allocators or {})) do
    has_options = has_options or name ~= allocator.DEFAULT
  end
  for _, sweep in ipairs(settings.sweeps or {}) do
    local name, for_allocator = sweep.name, params.allocator_key(sweep.name)
    local is_read = read[name] or for_allocator and has_options
    if not is_read and (complete or not is_quoted_in(files, name)) then
      status.need(
        not for_allocator,
        ("nothing reads --set %s: the built-in allocator has no options"):format(name)
      )
      local message = "nothing reads --set %s: no scenario called churn.param(%q). These can be set: %s"
      status.stop(status.usage, message:format(name, name, table.concat(tables.sorted_keys(read), ", ")))
    end
  end
end
