-- Tells helper files from test files. A file counts as a helper, and is left out of the run, only if a file that
-- requires it reports all that it would have reported: its scenarios, or its error. We say that the requirer takes over
-- from it. So no test can vanish.
local tables = require "vkchurn.base.tables"
local uv = require "luv"

local helpers = {}

---What a listing says of a file that it required.
---@class vkchurn.Required
---@field path string
---@field declared integer how many scenarios were declared while it loaded
---@field loaded boolean? it returned without an error
---@field ended_load boolean? its error, or its skip, is what ended the load of the file that required it

---@class vkchurn.ListedFile
---@field file string
---@field listing vkchurn.Reply
---@field pinned table<string, vkchurn.Choice> the parameters that its top level reads, as they were for this listing

---@param path string
---@return string
local function real_path(path)
  return uv.fs_realpath(path) or path
end

---@param requirer vkchurn.Reply
---@param required vkchurn.Required
---@param alone vkchurn.Reply how the required file loaded by itself
---@return boolean
local function takes_over(requirer, required, alone)
  local declared_alone = #(alone.scenarios or {})
  if required.ended_load then return alone.status ~= "passed" and alone.status == requirer.status end
  if not required.loaded or required.declared < declared_alone then return false end
  -- A module may raise when it is run as a script. Its scenarios, though, run only if their requirer loads.
  return declared_alone == 0 or requirer.status == "passed"
end

---The files that others take over. Files that only require each other stay test files.
---@param listed vkchurn.ListedFile[]
---@return table<vkchurn.ListedFile, vkchurn.ListedFile|true> requirers by the file that each takes over
function helpers.find(listed)
  local by_path = {} ---@type table<string, vkchurn.ListedFile[]>
  for _, each in ipairs(listed) do
    tables.add_to(by_path, real_path(each.file), each)
  end

  -- If A has taken over from B, B may not take over from A, even through other files. Both would then be left out.
  local taken_by = {} ---@type table<vkchurn.ListedFile, vkchurn.ListedFile>
  local function leads_to(start, wanted)
    while start and start ~= wanted do
      start = taken_by[start]
    end
    return start ~= nil
  end
  for _, requirer in ipairs(listed) do
    for _, required in ipairs(requirer.listing.required or {}) do
      for _, other in ipairs(by_path[real_path(required.path)] or {}) do
        local free = not taken_by[other] and not leads_to(requirer, other)
        if free and takes_over(requirer.listing, required, other.listing) then taken_by[other] = requirer end
      end
    end
  end
  return taken_by
end

---The module names that stand after `require` in the files' text.
---@param listed vkchurn.ListedFile[]
---@return string[]
local function names_required(listed)
  local names = {}
  for _, each in ipairs(listed) do
    local file <close> = io.open(each.file, "rb")
    for name in (file and file:read "a" or ""):gmatch "require[%s(]*[\"']([^\"'\n]+)" do
      names[#names + 1] = name
    end
  end
  return tables.distinct(names)
end

---A helper that only a scenario's body requires appears in no listing, and may raise when it is loaded alone. For
---each file that could be one, this names a test file and the module name by which that would find it.
---@param listed vkchurn.ListedFile[]
---@param known table<vkchurn.ListedFile, any> those that are helpers already
---@return { candidate: vkchurn.ListedFile, requirer: vkchurn.ListedFile, name: string }[]
function helpers.late_candidates(listed, known)
  local failed, requirer_in = {}, {}
  for _, each in ipairs(listed) do
    local listing = each.listing
    if listing.status == "passed" and #listing.scenarios > 0 then
      local folder = each.file:match "^(.*/)" or "./"
      requirer_in[real_path(folder)] = each
      requirer_in[real_path(folder .. "..")] = requirer_in[real_path(folder .. "..")] or each
    elseif listing.failure and listing.scenarios and #listing.scenarios == 0 and not known[each] then
      failed[#failed + 1] = each
    end
  end

  local candidates, names = {}, #failed > 0 and names_required(listed) or {}
  for _, candidate in ipairs(failed) do
    local stem = real_path(candidate.file):gsub("%.lua$", ""):gsub("/init$", "")
    for _, name in ipairs(names) do
      local ending = "/" .. name:gsub("%.", "/")
      local requirer = stem:sub(-#ending) == ending and requirer_in[stem:sub(1, -#ending - 1)]
      if requirer then
        candidates[#candidates + 1] = { candidate = candidate, requirer = requirer, name = name }
      end
    end
  end
  return candidates
end

---Whether a listing loaded that very file as a module, without an error and without a scenario.
---@param listing vkchurn.Reply
---@param candidate vkchurn.ListedFile
---@return boolean
function helpers.loads_as_module(listing, candidate)
  for _, required in ipairs(listing.status == "passed" and listing.required or {}) do
    if real_path(required.path) == real_path(candidate.file) then return required.loaded == true end
  end
  return false
end

return helpers
