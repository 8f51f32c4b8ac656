-- Runs many scenarios of one file in one Lua state, by undoing what each of them changed. Loading the file again
-- for each would take time in proportion to the square of their number.
local Snapshot = require "vkchurn.runner.snapshot"

local reuse = {}

local loaded, searchpath = package.loaded, package.searchpath

---@class vkchurn.Reuse
---@field package base vkchurn.Snapshot the globals and the modules, as the file's top level left them
---@field package scenario vkchurn.Snapshot? what else the running scenario can reach
---@field package c_modules table<string, boolean> by name. Those that a scenario loads stay, as few can open twice

---@param name any
---@return boolean
local function is_c_module(name)
  return type(name) == "string" and searchpath(name, package.cpath) ~= nil
end

---Whether the top level may have changed the process, which is reset between scenarios.
---@return boolean
local function changed_the_process()
  for name in pairs(loaded) do
    if is_c_module(name) and not name:find "^vkchurn%." then return true end
  end
  return os.setlocale() ~= "C" or io.output() ~= io.stdout or io.input() ~= io.stdin
end

---Call this when the file has loaded.
---@return vkchurn.Reuse? state nil if the top level left something that cannot be put back, such as a device
function reuse.prepare()
  local roots = { _G, _ENV, getmetatable "", getmetatable(io.stdout) }
  local base = not changed_the_process() and Snapshot.take(roots)
  return base and { base = base, c_modules = {} } or nil
end

---@param state vkchurn.Reuse
---@param declared vkchurn.Declaration
---@return boolean undoable
function reuse.before_scenario(state, declared)
  state.scenario = Snapshot.take({ declared }, state.base)
  return state.scenario ~= nil
end

---@param state vkchurn.Reuse
function reuse.undo_scenario(state)
  local modules = {}
  for name, module in next, loaded do
    modules[name] = module
  end
  Snapshot.restore(state.base)
  Snapshot.restore(assert(state.scenario))
  for name, module in next, modules do
    if loaded[name] == nil then
      if state.c_modules[name] == nil then state.c_modules[name] = is_c_module(name) end
      loaded[name] = state.c_modules[name] and module or nil
    end
  end
  io.input(io.stdin)
  io.output(io.stdout)
  debug.sethook()
  -- A restart begins a collection, whose time grows with the file.
  if not collectgarbage "isrunning" then collectgarbage "restart" end
end

return reuse
