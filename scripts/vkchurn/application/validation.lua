-- Turns on Khronos's validation layer in a program's processes, and reads its log.
local core = require "vkchurn.core"
local evidence = require "vkchurn.device.evidence"
local Pipe = require "vkchurn.application.pipe"
local tables = require "vkchurn.base.tables"
local Tally = require "vkchurn.application.tally"
local uv = require "luv"

---@class vkchurn.Validation
---@field variables table<string, string|false> changes to the program's environment
---@field private check vkchurn.Check
---@field private pipe vkchurn.Pipe
---@field private unread string the log from the start of its latest entry
---@field private instances integer on how many the layer has said that all its checks are on
---@field private is_old boolean? it takes timeline semaphores for binary ones
---@field private findings vkchurn.Findings
---@field private doubtful vkchurn.Tally the hazards between submissions that an old layer has reported
local Validation = {}
Validation.__index = Validation

-- The oldest layers, such as 1.3.239, need this setting to compare submissions, and only they list it in their log.
local ACROSS_SUBMISSIONS = "VALIDATION_CHECK_ENABLE_SYNCHRONIZATION_VALIDATION_QUEUE_SUBMIT"

-- A file of settings is the one way to these that every version of the layer has. Each instance opens the log anew,
-- which would empty a file, so the log is a pipe. With `info`, each instance also logs which checks are on.
-- The layer's limit on messages of one id is lifted, or suppressed ones would use it up and hide the rest.
local SETTINGS = [[
khronos_validation.debug_action = VK_DBG_LAYER_ACTION_LOG_MSG
khronos_validation.report_flags = error,info
khronos_validation.log_filename = /proc/%d/fd/%d
khronos_validation.enables = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT,%s
khronos_validation.validate_sync = true
khronos_validation.syncval_shader_accesses_heuristic = true
khronos_validation.enable_message_limit = false
khronos_validation.duplicate_message_limit = 0
]]

local UNSEEN = "the validation layer did not say that its core and synchronization checks were on in each of the "
  .. "program's instances. Let the program keep VK_INSTANCE_LAYERS and VK_LAYER_SETTINGS_PATH as vkchurn sets them, "
  .. "disable none of the layer's checks, and run it outside any sandbox that hides other processes"

local OLD_LAYER =
  "submissions were validated one by one, as a layer before 1.3.296 cannot follow timeline semaphores"

local MAX_REPORT_BYTES = 1500

---@param folder string for the file of settings
---@param findings vkchurn.Findings is given each error
---@return vkchurn.Validation
function Validation.open(folder, findings)
  local path = folder .. "/vk_layer_settings.txt"
  local self =
    setmetatable({ instances = 0, unread = "", findings = findings, doubtful = Tally.new() }, Validation)
  self.check, self.is_old = { name = "validation", unseen = UNSEEN }, not core.validation_follows_timelines()
  -- vkchurn sets the last two for its own device, where they keep an old layer from comparing submissions.
  self.variables = {
    VK_LAYER_SETTINGS_PATH = path,
    VK_KHRONOS_VALIDATION_SYNC_QUEUE_SUBMIT = false,
    VK_KHRONOS_VALIDATION_SYNCVAL_SUBMIT_TIME_VALIDATION = false,
  }
  self.pipe = Pipe.open(function(text)
    self:read(text)
  end)
  local file <close> = assert(io.open(path, "w"))
  assert(file:write(SETTINGS:format(uv.os_getpid(), self.pipe.write_end, ACROSS_SUBMISSIONS)))
  return self
end

---The layer gives a named object as `VkBuffer 0x1f[name]`, and an old one also as `name = name, type = ...`.
---@param entry string an error in the log
---@return vkchurn.Fault
local function fault_for(entry)
  local report = entry:sub(1, MAX_REPORT_BYTES):match "^(.*%S)%s*\n" or entry
  local raised, names = core.new_fault("validation", "the validation layer reported: " .. report), {}
  for name in entry:gmatch "0x%x+(%b[])" do
    names[#names + 1] = name ~= "[]" and name:sub(2, -2) or nil
  end
  for name in entry:gmatch ", name = ([^\n]-), type = VK_" do
    names[#names + 1] = name
  end
  names = tables.distinct(names)
  raised.cause, raised.resource = entry:match "^Validation Error: %[ (%S+) %]", table.remove(names, 1)
  raised.others, raised.command = names, { name = entry:match "[|\n] ?(vk%u%w+)" }
  return raised
end

---@private
---@param entry string
function Validation:read_entry(entry)
  if entry:find "^Validation Error" then
    local is_doubtful = self.is_old and entry:find "^[^\n]*SYNC%-HAZARD[^\n]*| vkQueue"
    local raised = fault_for(entry)
    if not is_doubtful then
      self.findings:add(raised)
    elseif not self.findings.suppressions:take(raised) then
      self.doubtful:add(raised)
    end
  elseif core.validation_says_it_is_on(entry) then
    self.instances, self.is_old = self.instances + 1, self.is_old or entry:find(ACROSS_SUBMISSIONS) ~= nil
  end
end

---Takes in the entries that are known to be whole, since another has begun after them.
---@package
---@param text string
function Validation:read(text)
  local log, start = self.unread .. text, 1
  for position in log:gmatch "()Validation %a+: %[" do
    self:read_entry(log:sub(start, position - 1))
    start = position --[[@as integer]]
  end
  self.unread = log:sub(start)
end

---Takes in the errors so far.
function Validation:poll()
  self.pipe:drain()
  if not self.unread:find "^Validation Error.*\n$" then return end
  self:read_entry(self.unread)
  self.unread = ""
end

---Call it once no process is left.
---@param seen vkchurn.ChannelInfo? nil if the program never ran, or is not to be judged
function Validation:close(seen)
  self.pipe:close()
  if not seen then return end
  self:read_entry(self.unread)
  self.check.ran = self.instances >= seen.instances
  self.check.remark = self.is_old and seen.has_timelines and OLD_LAYER or nil
  evidence.ask(self.check)
  for _, raised in ipairs(seen.has_timelines and {} or self.doubtful.faults) do
    self.findings:add(raised)
  end
end

return Validation
