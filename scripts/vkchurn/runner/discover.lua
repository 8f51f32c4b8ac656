-- From the paths on the command line to the scenarios that they hold and the filters keep.
local status = require "vkchurn.cli.status"
local uv = require "luv"

local discover = {}

---A scenario, or a file that gave none because it failed or skipped as it loaded.
---@class vkchurn.Entry: vkchurn.Listed
---@field file string
---@field index integer? its place in the file, from 1
---@field siblings vkchurn.Listed[]? all of the file's scenarios
---@field reply vkchurn.Reply? how loading the file ended

---@param path string
---@param problem string luv's, as in "ENOENT: no such file or directory: path"
local function unreadable(path, problem)
  status.stop(status.usage, ("cannot read %s: %s"):format(path, problem:match "^E%u+: ([^:]+)" or problem))
end

---Named files, and the .lua files under named folders by name, each once. Hidden ones are passed over.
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

---Loads each file in a worker, as its top level is anyone's code.
---@param workers vkchurn.Workers
---@param files string[]
---@param settings vkchurn.Settings
---@return vkchurn.Reply[]
local function list_files(workers, files, settings)
  local listings, count = {}, 0
  workers:run(function()
    if count == #files then return nil end
    count = count + 1
    local number = count
    return {
      request = { file = files[number], device = settings.device, validate = settings.validate },
      timeout = settings.timeout,
      done = function(reply)
        listings[number] = reply
      end,
    }
  end)
  return listings
end

---The real paths of the files that a suite requires. Files that only require each other stay suites.
---@param files string[]
---@param listings vkchurn.Reply[]
---@return table<string, true>
local function find_helpers(files, listings)
  local function required_by_all_but(excluded)
    local required = {}
    for i, listing in ipairs(listings) do
      for _, helper in ipairs(not excluded[uv.fs_realpath(files[i])] and listing.helpers or {}) do
        required[uv.fs_realpath(helper) or helper] = true
      end
    end
    return required
  end
  return required_by_all_but(required_by_all_but {})
end

---The module names that stand after `require` in the files' text, as paths, each with a file that has it.
---@param files string[]
---@return table<string, string>
local function names_required(files)
  local names = {}
  for _, path in ipairs(files) do
    local file <close> = io.open(path, "rb")
    for name in (file and file:read "a" or ""):gmatch "require[%s(]*[\"']([^\"'\n]+)" do
      names[name:gsub("%.", "/")] = path
    end
  end
  return names
end

---A helper that is required only inside a scenario's body may raise when it is loaded alone, and that is no failure.
---@param file string
---@param listing vkchurn.Reply
---@param names table<string, string>
local function is_late_helper(file, listing, names)
  if not listing.scenarios or #listing.scenarios > 0 or listing.failure.code ~= "error" then return false end
  local stem = "/" .. file:gsub("%.lua$", ""):gsub("/init$", "")
  for start in stem:gmatch "/()" do
    if
      (
        names[
          stem:sub(start --[[@as integer]])
        ] or file
      ) ~= file
    then
      return true
    end
  end
  return false
end

---@param listed vkchurn.Listed
---@param tags string[]
local function has_any(listed, tags)
  for _, wanted in ipairs(tags) do
    for _, tag in ipairs(listed.tags) do
      if tag == wanted then return true end
    end
  end
  return false
end

---@param listed vkchurn.Listed
---@param index integer
---@param settings vkchurn.Settings
local function selected(listed, index, settings)
  return listed.name:find(settings.filter or "", 1, true)
    and (settings.nth or index) == index
    and (not settings.tags or has_any(listed, settings.tags))
    and not has_any(listed, settings.skip_tags or {})
end

---@param workers vkchurn.Workers
---@param files string[]
---@param settings vkchurn.Settings
---@return vkchurn.Entry[]
---@return integer declared how many there were before the filters
function discover.entries(workers, files, settings)
  local listings = list_files(workers, files, settings)
  if workers.interrupted then return {}, 0 end

  local helpers, entries, declared = find_helpers(files, listings), {}, 0
  local names
  for i, listing in ipairs(listings) do
    local file, is_suite = files[i], not helpers[uv.fs_realpath(files[i])]
    if is_suite and listing.failure then
      names = names or names_required(files)
      is_suite = not is_late_helper(file, listing, names)
    end
    if is_suite and listing.status ~= "passed" then
      entries[#entries + 1] = { file = file, name = "(loading the file)", tags = {}, reply = listing }
    elseif is_suite then
      declared = declared + #listing.scenarios
      for index, listed in ipairs(listing.scenarios) do
        if selected(listed, index, settings) then
          ---@cast listed vkchurn.Entry
          listed.file, listed.index, listed.siblings = file, index, listing.scenarios
          entries[#entries + 1] = listed
        end
      end
    end
  end
  return entries, declared
end

return discover
