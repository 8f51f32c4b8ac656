-- Dumps and captures as layouts that a scenario can restore.
local fault = require "vkchurn.base.fault"
local shape = require "vkchurn.base.shape"
local signature = require "vkchurn.base.signature"

local import = {}

---@class vkchurn.LayoutBlock
---@field [integer] table its allocations in order of offset, each a description for `dev:allocate`
---@field size integer
---@field memory_type integer
---@field residency string
---@field pool integer? an index into the layout's pools
---@field dedicated boolean?

---@class vkchurn.Layout
---@field profile table
---@field block_size integer? the allocator's own
---@field pools table[] descriptions for `dev:pool`
---@field blocks vkchurn.LayoutBlock[]
---@field origin string
---@field gpu string?
---@field budgets table<integer, integer> what the application was told, by the heap's index
---@field capture vkchurn.Capture? the run that the layout is one moment of
---@field profile_was_given boolean? the input names no memory types, so the caller's profile is used
---@field notes string[] what was assumed or left out
---@field restore fun(dev: vkchurn.Device): vkchurn.Allocation[], vkchurn.Pool[]

---No block has the id 0, so the call changes nothing, and its fault tells whether the allocator has such calls.
---@param dev vkchurn.Device
---@return boolean
local function takes_blocks(dev)
  local _, raised = pcall(dev.remove_block, dev, 0)
  ---@cast raised vkchurn.Fault
  return raised.code ~= "unsupported"
end

---Rebuilds blocks, with each allocation at its offset, or as near to that as the device's allocator allows.
---@param dev vkchurn.Device
---@param blocks vkchurn.LayoutBlock[]
---@param pool_descriptions vkchurn.PoolDescription[]
---@return vkchurn.Allocation[]
---@return vkchurn.Pool[]
function import.restore(dev, blocks, pool_descriptions)
  local allocations, pools, count = {}, {}, 0
  local types = assert(dev:info().profile.types)
  for _, block in ipairs(blocks) do
    if not types[block.memory_type + 1] then
      fault.refuse(
        "restore: this device has no memory type %d; open it with the import's `profile`",
        block.memory_type
      )
    end
  end
  if not takes_blocks(dev) then return require "vkchurn.import.refill"(dev, blocks, pool_descriptions) end
  for i, description in ipairs(pool_descriptions) do
    pools[i] = dev:pool(description)
  end
  for _, block in ipairs(blocks) do
    local id = dev:add_block {
      size = block.size,
      memory_type = block.memory_type,
      residency = block.residency,
      pool = pools[block.pool],
      dedicated = block.dedicated,
    }
    for _, description in ipairs(block) do
      description.block = id
      count = count + 1
      allocations[count] = dev:allocate(description)
      description.block = nil
    end
  end
  return allocations, pools
end

---Gives a layout its `restore`. Imported scenarios call this with the data that they hold.
---@param layout vkchurn.Layout
---@return vkchurn.Layout
function import.layout(layout)
  layout.restore = function(dev)
    return import.restore(dev, layout.blocks, layout.pools)
  end
  return signature.enforce("imported.", layout)
end

---What the scenario of a recorded or captured application starts with.
---@param profile vkchurn.Profile the memory that the application saw
---@return { profile: vkchurn.Profile, replay: fun(dev: vkchurn.Device): vkchurn.AppReplay }
function import.recording(profile)
  local App = require "vkchurn.import.replay"
  return {
    profile = profile,
    replay = function(dev)
      local options = require("vkchurn.device").options_of[dev]
      local chose_allocator = options.allocator or options.allocator_options or options.block_size
      local app = App.new(dev, profile, options.profile == profile and not chose_allocator)
      app.counts_leaks = options.leaks == "fail"
      return app
    end,
  }
end

local OPTIONS = shape.fields {
  frame = shape.rule('a whole number from 1, "peak" or "end"', function(frame)
    return frame == "peak" or frame == "end" or math.type(frame) == "integer" and frame >= 1
  end),
  profile = shape.ANY,
}

---A script's relative path is also looked for beside it, as a profile's is.
---@param path string
---@return string
local function find(path)
  local file = require "vkchurn.profile.file"
  local script = not path:find "^/" and file.calling_script()
  if not script then return path end
  local found, problem = file.find(path, script)
  return found or fault.refuse("%s", problem)
end

---`churn.import`. A file that cannot be imported is an `invalid_argument` fault.
---@param path string
---@param options vkchurn.ImportOptions?
---@return vkchurn.Layout
function import.load(path, options)
  if type(path) ~= "string" then fault.refuse("import takes a path, not a %s", type(path)) end
  if options ~= nil then shape.check("import", options, OPTIONS) end
  local ok, result = pcall(require "vkchurn.import.read", find(path), options or {})
  ---@cast result any
  if getmetatable(result) == require("vkchurn.import.fields").Problem then
    fault.refuse("%s: %s", path, result.message)
  end
  if not ok then error(result, 0) end
  return import.layout(result)
end

return import
