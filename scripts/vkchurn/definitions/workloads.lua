---@meta vkchurn.workloads

-- ## Churn patterns

---What `require "vkchurn.workloads"` returns. Each function runs its own frames, retires what it drops, and returns
---what is still live, oldest first.
---@class vkchurn.Workloads
local workloads = {}

---A few resources each frame, each with its own lifetime. By default 300 frames, of 256 B to 4 MiB.
---@param dev vkchurn.Device
---@param rng vkchurn.Rng
---@param options? vkchurn.RandomLifetimes
---@return vkchurn.Buffer[]
function workloads.random_lifetimes(dev, rng, options) end

---World cells that stream in and out whole, but for shared assets. By default 300 frames, of 1 KiB to 2 MiB.
---@param dev vkchurn.Device
---@param rng vkchurn.Rng
---@param options? vkchurn.StreamingCells
---@return vkchurn.Buffer[]
function workloads.streaming_cells(dev, rng, options) end

---Levels that load in their first frame and unload in their last. By default 120 frames, of 1 KiB to 2 MiB.
---@param dev vkchurn.Device
---@param rng vkchurn.Rng
---@param options? vkchurn.LevelLoads
---@return vkchurn.Buffer[]
function workloads.level_loads(dev, rng, options) end

---Many small buffers, replaced at random. By default 100 frames, of 256 B to 64 KiB.
---@param dev vkchurn.Device
---@param rng vkchurn.Rng
---@param options? vkchurn.SmallBuffers
---@return vkchurn.Buffer[]
function workloads.small_buffers(dev, rng, options) end

---@class vkchurn.WorkloadOptions
---@field frames? integer
---@field size? integer[] # `{ lowest, highest }`, drawn log-uniformly
---@field create? fun(size: integer): vkchurn.Object # makes one resource, without a `lifetime`; default a storage buffer
---@field each_frame? fun(frame: integer) # called after each frame's churn, to step a job or submit work

---@class vkchurn.RandomLifetimes: vkchurn.WorkloadOptions
---@field per_frame? integer # default 4
---@field lifetime? integer[] # frames; default `{ 1, 100 }`

---@class vkchurn.StreamingCells: vkchurn.WorkloadOptions
---@field every? integer # frames from one cell to the next; default 10
---@field per_cell? integer # default 40
---@field lifetime? integer[] # a cell's, in frames; default `{ 40, 120 }`
---@field shared? number # the share of assets that live five times as long as their cell; default 0.125

---@class vkchurn.LevelLoads: vkchurn.WorkloadOptions
---@field every? integer # frames in a level; default 30
---@field per_level? integer # default 400
---@field keep? number # the share of all that is live that survives an unload; default 0.25

---@class vkchurn.SmallBuffers: vkchurn.WorkloadOptions
---@field count? integer # how many are live; default 5,000
---@field per_frame? integer # how many are replaced; default 100

return workloads
