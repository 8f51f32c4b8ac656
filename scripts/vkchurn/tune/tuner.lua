-- Carries out a tuning's pools and jobs on one device. It makes ordinary calls from outside the recorder, so a
-- recording of a tuned scenario needs no tuning.
local core = require "vkchurn.core"
local fault = require "vkchurn.base.fault"
local seam = require "vkchurn.device.seam"
local settings = require "vkchurn.tune.settings"

local DEFAULT_FRAMES_IN_FLIGHT = 2

---What a pool's rule is compared with.
---@class vkchurn.RequestTraits
---@field name string?
---@field file string? as in a vkchurn.Group
---@field line integer?
---@field kind "buffer"|"image"
---@field size integer
---@field residency vkchurn.Residency
---@field memory_type_bits integer?

---@class vkchurn.Tuner
---@field acting boolean? the call in progress is the tuner's, and not the script's
---@field package dev vkchurn.Device
---@field package tuning vkchurn.Tuning
---@field package file string? the tuned file
---@field package pools vkchurn.Pool[] by their place in the tuning
---@field package pool_types integer[] the memory type of each
---@field package empty_pool vkchurn.Pool?
---@field package own_pools integer how many the script has made
---@field package frames_for_pass integer
---@field package job vkchurn.Job? the one that the tuner runs
---@field package next_step integer? the frame in which that job goes on
local Tuner = {}
Tuner.__index = Tuner

---@type table<vkchurn.Device, vkchurn.Tuner>
local tuners = {}

---@param dev any
---@return vkchurn.Tuner?
function Tuner.of(dev)
  return tuners[dev]
end

---A path as a vkchurn.Group has it.
---@param path string?
---@param tuned_file string?
---@return string?
function Tuner.short_file(path, tuned_file)
  return path ~= tuned_file and path and path:match "[^/]*$" or nil
end

---@param group vkchurn.Group
---@param request vkchurn.RequestTraits
---@return boolean
local function is_member(group, request)
  return (group.residency or "gpu") == request.residency
    and (group.kind or request.kind) == request.kind
    and (not group.name or group.name == request.name)
    and (not group.prefix or group.prefix == (request.name or ""):sub(1, #group.prefix))
    and (not group.line or group.line == request.line and group.file == request.file)
    and request.size >= (group.min_size or 0)
    and request.size <= (group.max_size or math.huge)
end

---@param request vkchurn.RequestTraits of one that is not dedicated, and names no pool
---@return vkchurn.Pool?
function Tuner:pool_for(request)
  for i, rule in ipairs(self.tuning.pools or {}) do
    local allows_type = (request.memory_type_bits or -1) >> self.pool_types[i] & 1 == 1
    if allows_type and request.size <= rule.block_size and is_member(rule, request) then
      return self.pools[i]
    end
  end
end

---@package
---@param action fun(self: vkchurn.Tuner)
function Tuner:act(action)
  self.acting = true
  local ok, raised = pcall(action, self)
  self.acting = false
  if not ok then error(raised, 0) end
end

---@package
function Tuner:create_pools()
  for i, rule in ipairs(self.tuning.pools or {}) do
    local name = settings.describe_group(rule)
    self.pools[i] = self.dev:pool {
      name = name,
      residency = rule.residency,
      memory_type = rule.memory_type,
      block_size = rule.block_size,
    }
    self.pool_types[i] = rule.memory_type or self.dev:info().residencies[rule.residency or "gpu"].memory_type
  end
end

---The result belongs in a `<close>` variable.
---@param dev vkchurn.Device
---@param tuning vkchurn.Tuning
---@param file string? the tuned file
---@param frames_in_flight integer?
---@return vkchurn.Tuner
function Tuner.start(dev, tuning, file, frames_in_flight)
  local self = setmetatable(
    { dev = dev, tuning = tuning, file = file, pools = {}, pool_types = {}, own_pools = 0 },
    Tuner
  )
  self.frames_for_pass = frames_in_flight or DEFAULT_FRAMES_IN_FLIGHT
  tuners[dev] = self
  self:act(self.create_pools)
  return self
end

---@package
function Tuner:cancel_job()
  if self.job then self.job:cancel() end
  self.job = nil
end

---Leaves nothing that would count as a leak. A retired pool lasts as long as what is in it.
function Tuner:__close(raised)
  if tuners[self.dev] and raised == nil then
    self:act(function()
      self:cancel_job()
      for _, pool in ipairs(self.pools) do
        pool:retire()
      end
      if self.empty_pool then self.empty_pool:retire() end
    end)
  end
  tuners[self.dev] = nil
end

-- ## Jobs

---@package
---@param jobs vkchurn.TunedJobs
---@return boolean
function Tuner:has_enough_waste(jobs)
  return not jobs.min_waste or core.read_stat(self.dev, "waste") >= jobs.min_waste
end

---@package
---@return vkchurn.Job? job nil if there is too little to win, or a job of the script's is running
function Tuner:start_job()
  local jobs = assert(self.tuning.defragment)
  if not self:has_enough_waste(jobs) then return nil end
  local options = { strategy = jobs.strategy, max_bytes = jobs.max_bytes }
  return (fault.catch("invalid_state", self.dev.defragment, self.dev, options))
end

---A pass stays open for as long as an engine must keep the old copies: until the frames in flight have ended.
---@package
function Tuner:end_frame()
  local frame = self.dev.frame
  if not self.job and frame > 0 and frame % self.tuning.defragment.every == 0 then
    self.job, self.next_step = self:start_job(), frame
  end
  if not self.job or frame < self.next_step then return end
  self.next_step = frame + self.frames_for_pass
  if self.job:step() then self.job = nil end
end

---Defragments, if the tuning does so after this error.
---@param raised any
---@return boolean ask_again
function Tuner:recover(raised)
  local jobs, job = self.tuning.defragment, nil
  if not (jobs and jobs.on_refusal and fault.is(raised) and raised.code == "out_of_memory") then
    return false
  end
  self:act(function()
    job = self:start_job()
    if job then job:run() end
  end)
  return job ~= nil
end

-- ## The script's calls. Each of these takes the call's first argument, and gives what to pass in its place.

---@param method_name string
---@param description table
---@return table
function Tuner:adjust_request(method_name, description)
  local is_placed = description.pool or description.heap or description.block or description.dedicated
  if is_placed or not self.pools[1] then return description end
  local request = {
    name = type(description.name) == "string" and description.name or nil,
    kind = method_name == "texture" and "image" or description.kind or "buffer",
    size = description.size,
    residency = description.residency or "gpu",
    memory_type_bits = math.tointeger(description.memory_type_bits or -1),
  }
  if method_name ~= "allocate" then
    request.size = select(2, pcall(self.dev.requirements, self.dev, description))
  end
  -- The call itself will say what is wrong with its description.
  if type(request.size) ~= "number" then return description end
  local path, line = core.caller()
  request.file, request.line = Tuner.short_file(path, self.file), line
  local pool = self:pool_for(request)
  if not pool then return description end
  local pooled = settings.with(description, { "pool" }, pool)
  -- A pool fixes the memory type, so it leaves nothing to fall back to.
  if pooled.memory_type_bits then
    pooled.memory_type_bits, pooled.spill = nil, nil
  end
  return pooled
end

---@param description table
---@return table
function Tuner:adjust_pool(description)
  self.own_pools = self.own_pools + 1
  local tuned = (self.tuning.own_pools or {})[description.name or self.own_pools]
  return tuned and settings.with(description, { "block_size" }, tuned.block_size) or description
end

---Whether a job is one that a tuning may change: it is there to save memory, and has no other goal.
---@param options vkchurn.DefragmentOptions
---@return boolean
function Tuner.is_plain_job(options)
  return not options.room and options.strategy ~= "all"
end

---@param options table
---@return table
function Tuner:adjust_job(options)
  local jobs = self.tuning.own_jobs
  if jobs == nil or not Tuner.is_plain_job(options) then return options end
  if jobs and self:has_enough_waste(jobs) then
    return settings.with(options, { "strategy" }, jobs.strategy or options.strategy)
  end
  -- The script still needs a job to drive, so it gets one with nothing to move.
  self:act(function()
    self.empty_pool = self.empty_pool or self.dev:pool { name = "skipped jobs" }
  end)
  return settings.with(options, { "pool" }, self.empty_pool)
end

---@param value any
---@return boolean
local function is_plain_table(value)
  return type(value) == "table" and not getmetatable(value)
end

---By the name of the device's method. Each takes the tuner, the method, its name, and the call's arguments.
local WRAPPERS = {}

function WRAPPERS.allocate(self, call, name, description, ...)
  if is_plain_table(description) then description = self:adjust_request(name, description) end
  if not (self.tuning.defragment or {}).on_refusal then return call(self.dev, description, ...) end
  local ok, outcome = pcall(call, self.dev, description, ...)
  if ok then return outcome end
  if not self:recover(outcome) then error(outcome, 0) end
  return call(self.dev, description, ...)
end
WRAPPERS.buffer, WRAPPERS.texture = WRAPPERS.allocate, WRAPPERS.allocate

function WRAPPERS.pool(self, call, _, description, ...)
  if description == nil or is_plain_table(description) then
    description = self:adjust_pool(description or {})
  end
  return call(self.dev, description, ...)
end

function WRAPPERS.defragment(self, call, _, options, ...)
  self:act(self.cancel_job)
  if options == nil or is_plain_table(options) then options = self:adjust_job(options or {}) end
  return call(self.dev, options, ...)
end

function WRAPPERS.migrate(self, call, _, ...)
  self:act(self.cancel_job)
  return call(self.dev, ...)
end

function WRAPPERS.next_frame(self, call, _, ...)
  if (self.tuning.defragment or {}).every then self:act(self.end_frame) end
  return call(self.dev, ...)
end

function WRAPPERS.close(self, call, _, ...)
  self:__close()
  return call(self.dev, ...)
end

seam.add_hook("tools", function(call, _, type_name, name)
  local wrapper = type_name == "device" and WRAPPERS[name]
  if not wrapper then return nil end
  return function(dev, ...)
    local self = tuners[dev]
    if not self or self.acting then return call(dev, ...) end
    return wrapper(self, call, name, ...)
  end
end)

return Tuner
