-- Profiles: another GPU's heaps, types and limits, from a built-in name, a file or a table.
local core = require "vkchurn.core"
local fields = require "vkchurn.profile.fields"
local file = require "vkchurn.profile.file"
local shape = require "vkchurn.base.shape"
local tables = require "vkchurn.base.tables"

local profile = {}

---The built-in profiles.
profile.names = {
  "native",
  "nvidia-bar",
  "nvidia-rebar",
  "amd-bar",
  "amd-rebar",
  "steam-deck",
  "intel-igpu",
  "intel-arc",
  "mali",
  "adreno",
  "apple",
}

local BUILT_IN = debug.getinfo(1, "S").source:match "^@(.*)profile/init%.lua$" .. "profiles/"

-- A profile that is its own base, directly or not, is refused at this depth.
local MAX_BASES = 16

---@param name string
---@param near string? the file that names it
---@param refuse vkchurn.ProfileRefusal
---@return string path
local function path_of(name, near, refuse)
  if tables.find(profile.names, name) then return BUILT_IN .. name .. ".lua" end
  local path, problem = file.find(name, near)
  if path then return path end
  if name:find "[./]" then refuse({ "base" }, "%s", problem) end
  return refuse({ "base" }, '"%s" is not a file, or one of %s', name, table.concat(profile.names, ", "))
end

---@param given any
---@param near string?
---@param refuse vkchurn.ProfileRefusal raises an error at the place that named `given`
---@param depth integer
---@return vkchurn.Profile?
local function resolve(given, near, refuse, depth)
  if given == nil or given == "native" then return nil end
  if depth > MAX_BASES then refuse({ "base" }, "the bases lead in a circle, or deeper than %d", MAX_BASES) end
  if type(given) == "string" then
    near = path_of(given, near, refuse)
    given, refuse = file.load(near)
  elseif type(given) ~= "table" then
    refuse({ "base" }, "expected a name, a file or a table, got %s", shape.shown(given))
  end
  local own = fields.read(given, refuse)
  local base = resolve(given.base, near, refuse, depth + 1) or {}
  local resolved, message, key, position = core.overlay_profile(base, own)
  return resolved or refuse({ key, position }, "%s", message)
end

---A checked profile with its base folded in, as the core takes it; nil for the device's own memory.
---@param given string|table|nil a built-in name, a file's path or a table
---@param near string? a relative path is also looked for beside this file; by default the calling script
---@return vkchurn.Profile?
function profile.resolve(given, near)
  return resolve(given, near or file.calling_script(), fields.refusal(), 0)
end

---@param a vkchurn.Profile
---@param b vkchurn.Profile
---@return boolean
function profile.have_same_heaps(a, b)
  for i, heap in ipairs(a.heaps) do
    if not b.heaps[i] or b.heaps[i].size ~= heap.size then return false end
  end
  return #a.heaps == #b.heaps and #a.types == #b.types
end

---The `description` of a built-in profile or a profile file.
---@param name string
---@return string?
function profile.describe(name)
  if name == "native" then return "the device's own memory" end
  return file.load(path_of(name, nil, fields.refusal())).description
end

return profile
