-- The options `allocator` and `allocator_options`: which allocator decides where a device's memory goes.
local core = require "vkchurn.core"
local fault = require "vkchurn.base.fault"

local allocator = {}

allocator.DEFAULT = "builtin"

---Whether this Lua state has asked for VMA, so that its results depend on the variables that VMA is built by.
allocator.used_vma = false

---What the core opens an allocator from: either `library` or `open`.
---@class vkchurn.AllocatorSource
---@field name string for messages
---@field library string? the path of a C plug-in
---@field open function? an allocator in Lua
---@field options table? `allocator_options`; for a C plug-in, as a list of { name, value }

local CHOICES =
  '"builtin", "vma", a path that ends in vk_mem_alloc.h, .so or .lua, or the function that a .lua file returns'

---@param format string
---@param ... any
local function refuse(format, ...)
  fault.raise("invalid_argument", format:format(...))
end

---A relative path is looked for in the working folder and beside the calling script, as a profile's path is.
---@param name string
---@return string
local function find(name)
  local file = require "vkchurn.profile.file"
  local path, problem = file.find(name, file.calling_script())
  if not path then refuse("allocator: %s", problem) end
  return path --[[@as string]]
end

---@param path string
---@return function? open
---@return string? problem
local function run_file(path)
  local chunk, problem = loadfile(path, "t")
  if not chunk then return nil, problem end
  local ran, result = pcall(chunk)
  if not ran then return nil, tostring(result) end
  if type(result) == "function" then return result end
  return nil, ("%s must return function(memory, options), but returns %s"):format(path, type(result))
end

---@param choice any
---@return boolean
function allocator.is_vma(choice)
  return choice == "vma" or type(choice) == "string" and choice:find "vk_mem_alloc%.h$" ~= nil
end

---@param choice any
---@param vma_build any
---@return vkchurn.AllocatorSource? source nil for the built-in allocator
local function source_of(choice, vma_build)
  if choice == nil or choice == allocator.DEFAULT then return nil end
  if type(choice) == "function" then
    local defined = debug.getinfo(choice, "S")
    return { name = ("%s:%d"):format(defined.short_src, defined.linedefined), open = choice }
  end
  if type(choice) == "table" and type(choice.source) == "string" then
    local chunk, problem = load(choice.source, "=the recorded allocator", "t")
    return source_of(chunk and chunk() or refuse("allocator: %s", problem or "its source returns nothing"))
  end
  if type(choice) ~= "string" then refuse("allocator: expected %s; got %s", CHOICES, type(choice)) end

  if allocator.is_vma(choice) then
    local vma = require "vkchurn.allocator.vma"
    local build = vma.build_of(vma_build)
    local header = choice == "vma" and vma.find_header(build) or find(choice)
    allocator.used_vma = true
    return { name = choice, library = vma.adapter_for(header, build) }
  elseif choice:find "%.so$" then
    -- dlopen looks for a name with no slash only among the system's libraries.
    return { name = choice, library = find(choice):gsub("^[^/]*$", "./%0") }
  elseif choice:find "%.lua$" then
    local open, problem = run_file(find(choice))
    if not open then refuse("allocator: %s", problem) end
    return { name = choice, open = open }
  end
  refuse('allocator: "%s" is not one of %s', choice, CHOICES)
end

---@param options table
---@return { name: string, value: string|number|boolean }[]
local function list_for_plugin(options)
  local list = {}
  for name, value in next, options do
    local is_plain = type(value) == "string" or type(value) == "number" or type(value) == "boolean"
    if type(name) ~= "string" or not is_plain then
      local rule = "a C plug-in takes only strings, numbers and booleans, each under a name"
      refuse("allocator_options: [%s] is a %s, but %s", tostring(name), type(value), rule)
    end
    list[#list + 1] = { name = name, value = value }
  end
  table.sort(list, function(a, b)
    return a.name < b.name
  end)
  return list
end

---Raises a fault unless `choice` names an allocator. It needs no device, and builds VMA's adapter if that is missing.
---@param choice any
function allocator.check(choice)
  source_of(choice)
end

---Opens a device with the allocator that its options name.
---@param options table with the profile resolved; its `allocator` is replaced
---@return vkchurn.Device
function allocator.open_device(options)
  local given = options.allocator_options
  if given ~= nil then fault.check_options("allocator_options", given) end
  local source = source_of(options.allocator, options.vma_build)
  if source then source.options = source.library and list_for_plugin(given or {}) or given or {} end
  options.allocator = source
  return core.open(options)
end

---Whether the file is one whose functions are running, so that to run it again would repeat the script.
---@param source string
---@return boolean
local function is_running(source)
  for level = 1, math.maxinteger do
    local frame = debug.getinfo(level, "S")
    if not frame then break end
    if frame.source == source then return true end
  end
  return _G.arg ~= nil and source:sub(2) == _G.arg[0]
end

---What a stored scenario should give as its `allocator` to get the same one.
---@param choice any one that a device was opened with
---@return any choice for a function, the path of the file that returns it, or else `{ source = }`. It stays a
---function if it cannot stand alone
function allocator.storable(choice)
  if type(choice) == "string" and choice:find "%.%a+$" then return find(choice) end
  if type(choice) ~= "function" then return choice end
  local source = debug.getinfo(choice, "S").source
  local path = not is_running(source) and source:match "^@(.*%.lua)$"
  local returned = path and run_file(path)
  if returned and string.dump(returned) == string.dump(choice) then return path end
  local chunk = require "vkchurn.allocator.inline"(choice)
  return chunk and { source = chunk } or choice
end

---What a stored scenario should give as its `vma_build`.
---@param options table those that a device was opened with
---@return vkchurn.VmaBuild?
function allocator.storable_build(options)
  if not allocator.is_vma(options.allocator) then return nil end
  return require("vkchurn.allocator.vma").storable_build(options.allocator, options.vma_build)
end

return allocator
