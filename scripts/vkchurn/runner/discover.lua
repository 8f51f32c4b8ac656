-- From the paths on the command line to the scenarios that they hold and the filters keep.
local axes = require "vkchurn.runner.axes"
local helpers = require "vkchurn.runner.helpers"
local host_memory = require "vkchurn.base.host_memory"
local output = require "vkchurn.base.output"
local status = require "vkchurn.base.status"
local tables = require "vkchurn.base.tables"
local uv = require "luv"

local discover = {}

---A scenario, or a file that gave none because it failed or skipped as it loaded.
---@class vkchurn.Entry: vkchurn.Listed
---@field file string
---@field index integer? its place in the file, from 1
---@field siblings vkchurn.Listed[]? all of the file's scenarios
---@field pinned table<string, vkchurn.Choice>? the parameters that the top level of its file reads
---@field reply vkchurn.Reply? how loading the file ended

---@param path string
---@param problem string
local function unreadable(path, problem)
  status.stop(status.usage, ("cannot read %s: %s"):format(path, output.cause(problem)))
end

---The named files, and the .lua files under the named folders in order of name. Each comes once, and hidden ones
---are left out.
---@param paths string[]
---@return string[]
function discover.files(paths)
  local files, seen = {}, {}
  local function visit(path, named)
    local stat, problem = uv.fs_stat(path)
    local wanted = named or path:find "%.lua$" or (stat and stat.type == "directory")
    if not wanted then return end
    if not stat then return unreadable(path, problem) end
    local real = uv.fs_realpath(path) or path
    if seen[real] then return end
    seen[real] = true
    if not uv.fs_access(path, "R") then return unreadable(path, "permission denied") end
    if stat.type == "file" then return table.insert(files, path) end
    if stat.type ~= "directory" then return unreadable(path, "it is neither a file nor a folder") end

    local names = {}
    for name in uv.fs_scandir_next, assert(uv.fs_scandir(path)) do
      if name:sub(1, 1) ~= "." then names[#names + 1] = name end
    end
    table.sort(names)
    for _, name in ipairs(names) do
      visit(path == "." and name or path:gsub("/+$", "") .. "/" .. name, false)
    end
  end
  for _, path in ipairs(paths) do
    visit(path, true)
  end
  return files
end

---@param file string
---@param pinned table<string, vkchurn.Choice>
---@param settings vkchurn.Settings
---@return vkchurn.Request
local function listing_request(file, pinned, settings)
  local request = { file = file, params = {}, defaults = settings.defaults }
  for _, sweep in ipairs(settings.sweeps or {}) do
    request.params[sweep.name] = (pinned[sweep.name] or { value = sweep.values[1] }).value
  end
  return request
end

---Loads files in the workers, because a file's top level may crash or hang.
---@param workers vkchurn.Workers
---@param requests vkchurn.Request[]
---@param settings vkchurn.Settings
---@return vkchurn.Reply[]
local function list_all(workers, requests, settings)
  local tasks, share = {}, host_memory.share(math.min(workers.size, #requests))
  for i, request in ipairs(requests) do
    request.max_memory, tasks[i] = share, { request = request, timeout = settings.timeout }
  end
  return workers:run_all(tasks)
end

---A parameter that a file's top level reads may change which scenarios it declares, so the file is listed once for
---each value.
---@param listed vkchurn.ListedFile
---@param settings vkchurn.Settings
---@return vkchurn.ListedFile[] replacements the file itself, if its listing depends on no other parameter
local function split_by_param(listed, settings)
  for _, sweep in ipairs(settings.sweeps or {}) do
    if (listed.listing.params_read or {})[sweep.name] and not listed.pinned[sweep.name] then
      local axis, parts = axes.of_sweep(sweep), {}
      for position = 1, axis.count do
        local pinned = tables.merged(listed.pinned, { [sweep.name] = axis.at(position) })
        parts[position] = { file = listed.file, pinned = pinned }
      end
      return parts
    end
  end
  return { listed }
end

---@param workers vkchurn.Workers
---@param files string[]
---@param settings vkchurn.Settings
---@return vkchurn.ListedFile[] listed empty after an interrupt
local function list_files(workers, files, settings)
  local listed = {}
  for i, file in ipairs(files) do
    listed[i] = { file = file, pinned = {} }
  end
  while true do
    local pending, requests = {}, {}
    for _, each in ipairs(listed) do
      if not each.listing then
        pending[#pending + 1], requests[#requests + 1] =
          each, listing_request(each.file, each.pinned, settings)
      end
    end
    if #pending == 0 then return listed end
    for i, listing in ipairs(list_all(workers, requests, settings)) do
      pending[i].listing = listing
    end
    if workers.interrupted then return {} end

    local split = {}
    for _, each in ipairs(listed) do
      tables.append(split, split_by_param(each, settings))
    end
    listed = split
  end
end

---@param workers vkchurn.Workers
---@param listed vkchurn.ListedFile[]
---@param settings vkchurn.Settings
---@return table<vkchurn.ListedFile, any>
local function find_helpers(workers, listed, settings)
  local found, requests = helpers.find(listed), {}
  local late = helpers.late_candidates(listed, found)
  for i, each in ipairs(late) do
    requests[i] = listing_request(each.requirer.file, each.requirer.pinned, settings)
    requests[i].also_require = each.name
  end
  for i, listing in ipairs(list_all(workers, requests, settings)) do
    if helpers.loads_as_module(listing, late[i].candidate) then found[late[i].candidate] = true end
  end
  return found
end

---@param listed vkchurn.Listed
---@param tags string[]
local function has_any(listed, tags)
  for _, wanted in ipairs(tags) do
    if tables.find(listed.tags, wanted) then return true end
  end
  return false
end

---@param listed vkchurn.Listed
---@param index integer
---@param settings vkchurn.Settings
local function selected(listed, index, settings)
  return (settings.nth or index) == index
    and (not settings.tags or has_any(listed, settings.tags))
    and not has_any(listed, settings.skip_tags or {})
end

---@param workers vkchurn.Workers
---@param files string[]
---@param settings vkchurn.Settings
---@return vkchurn.Entry[] entries that all filters but `--filter` keep
---@return integer declared how many there were before the filters
function discover.entries(workers, files, settings)
  local listed = list_files(workers, files, settings)
  local is_helper = find_helpers(workers, listed, settings)
  if workers.interrupted then return {}, 0 end

  local entries, declared = {}, 0
  for _, each in ipairs(listed) do
    local file, listing, pinned = each.file, each.listing, each.pinned
    if not is_helper[each] and listing.status ~= "passed" then
      entries[#entries + 1] =
        { file = file, name = "(loading the file)", tags = {}, pinned = pinned, reply = listing }
    elseif not is_helper[each] then
      declared = declared + #listing.scenarios
      for index, entry in ipairs(listing.scenarios) do
        if selected(entry, index, settings) then
          ---@cast entry vkchurn.Entry
          entry.file, entry.index, entry.siblings, entry.pinned = file, index, listing.scenarios, pinned
          entries[#entries + 1] = entry
        end
      end
    end
  end
  return entries, declared
end

return discover
