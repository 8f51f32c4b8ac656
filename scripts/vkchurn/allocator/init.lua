-- The options `allocator` and `allocator_options`: which allocator decides where a device's memory goes.
local core = require "vkchurn.core"
local fault = require "vkchurn.base.fault"
local tables = require "vkchurn.base.tables"

local allocator = {}

allocator.DEFAULT = "builtin"

---Whether this Lua state has asked for VMA, so that its results depend on the variables that VMA is built by.
allocator.used_vma = false

---What the core opens an allocator from: either `library` or `open`.
---@class vkchurn.AllocatorSource
---@field name string for messages
---@field library string? the path of a C plug-in
---@field open function? an allocator in Lua
---@field options table? `allocator_options`
---@field heap_fill vkchurn.HeapFill?
---@field audited boolean? refusals are too many to try a job for each
---@field variants table? what the allocator has declared, once it is open

---What a C plug-in finds in the memory that it gets from malloc().
---@alias vkchurn.HeapFill "none"|"zeros"|"ones"

local VARIANT_CALLS = { "open", "allocate", "pool", "defragment" }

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

---Raises a fault unless `choice` names an allocator. It needs no device, and builds VMA's adapter if that is missing.
---@param choice any
function allocator.check(choice)
  local library = (source_of(choice) or {}).library
  local file <close> = library and io.open(library, "rb") or nil
  -- ASan would end each worker as it loads the library.
  if
    file
    and (file:read "a" or ""):find("libasan.so", 1, true)
    and not (os.getenv "LD_PRELOAD" or ""):find "asan"
  then
    fault.refuse("%s is built with ASan, so it needs --sanitize address", choice)
  end
end

---@type table<vkchurn.Device, vkchurn.AllocatorSource>
local source_by_device = setmetatable({}, { __mode = "k" })

---@param dev vkchurn.Device
---@return vkchurn.Variants
function allocator.variants(dev)
  local declared, variants = (source_by_device[dev] or {}).variants or {}, {}
  fault.check_options("the allocator's variants", declared)
  for call in next, declared do
    fault.check_choice("a key of the allocator's variants", call, VARIANT_CALLS)
  end
  for _, call in ipairs(VARIANT_CALLS) do
    variants[call] = declared[call] or {}
  end
  return variants
end

---Opens a device with the allocator that its options name.
---@param options table with the profile resolved
---@param heap_fill vkchurn.HeapFill? given for a device under audit
---@return vkchurn.Device
function allocator.open_device(options, heap_fill)
  local given = options.allocator_options
  if given ~= nil then fault.check_options("allocator_options", given) end
  local source = source_of(options.allocator, options.vma_build)
  if source then
    source.options, source.heap_fill, source.audited =
      source.library and tables.merged(given) or given or {}, heap_fill or "none", heap_fill ~= nil
  end
  local resolved = tables.merged(options)
  resolved.allocator = source
  local dev = core.open(resolved)
  source_by_device[dev] = source
  return dev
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
