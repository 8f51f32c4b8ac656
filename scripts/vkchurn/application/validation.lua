-- Hears what Khronos's validation layer reports in a program's processes.
local Pipe = require "vkchurn.application.pipe"
local uv = require "luv"

---@class vkchurn.Validation
---@field variables table<string, string> for the program's environment
---@field private pipe vkchurn.Pipe
local Validation = {}
Validation.__index = Validation

-- A file of settings is the one way to these that every version of the layer has. Each instance opens the log anew,
-- which would empty a file, so the log is a pipe.
local SETTINGS = [[
khronos_validation.debug_action = VK_DBG_LAYER_ACTION_LOG_MSG
khronos_validation.report_flags = error
khronos_validation.log_filename = /proc/%d/fd/%d
]]

local MAX_REPORT_BYTES = 1500

---@return vkchurn.Validation
function Validation.open()
  local pipe, path = Pipe.open(), os.tmpname()
  local file <close> = assert(io.open(path, "w"))
  assert(file:write(SETTINGS:format(uv.os_getpid(), pipe.write_end)))
  return setmetatable({ pipe = pipe, variables = { VK_LAYER_SETTINGS_PATH = path } }, Validation)
end

---@return string? report the start of the log
function Validation:report()
  local log = self.pipe:text()
  return log ~= "" and log:sub(1, MAX_REPORT_BYTES):match "^(.-)%s*$" or nil
end

function Validation:close()
  self.pipe:close()
  os.remove(self.variables.VK_LAYER_SETTINGS_PATH)
end

return Validation
