---@meta

-- ## Defragmentation

---@class vkchurn.Job
local job = {}

---Call it once a frame. It orders its own copies without stalling, and needs no handlers. Like `run`, it orders none of
---the script's accesses, so it never hides a race.
---@return boolean complete
function job:step() end

---Does the whole job now.
---@return vkchurn.JobStats
function job:run() end

---Fires `prepare_move`, submits the copies, switches each resource to its new place, and fires `moving`. The script
---orders the copies after earlier writes, and later use after the value returned.
---@return integer value # on the job's queue
function job:begin_pass() end

---Waits for the copies, frees the old places, and fires `moved`. It is `pass_ended_early` if earlier work may still
---use the old copies.
---@return boolean complete
function job:end_pass() end

---Finishes an open pass, and ends the job.
function job:cancel() end

---@return vkchurn.JobStats
function job:stats() end

---What a move handler gets.
---@class vkchurn.Move
---@field resource vkchurn.Buffer|vkchurn.Texture|vkchurn.Allocation
---@field event vkchurn.MoveEvent
---@field from vkchurn.Location
---@field to vkchurn.Location
local e = {}

---In `prepare_move`, declines the move.
function e:skip() end

---In `prepare_move`, records the barrier that makes the resource readable by the copy.
---@param from vkchurn.Access|vkchurn.Access[]
---@param to vkchurn.Access|vkchurn.Access[]
---@param options? vkchurn.BarrierOptions
function e:barrier(from, to, options) end

---@alias vkchurn.MoveEvent "prepare_move"|"moving"|"moved"

---@class vkchurn.PassOptions
---@field queue? vkchurn.Queue # default `dev.compute`
---@field max_bytes? number # for one pass; a larger resource stays put. 0 or absent: no limit
---@field max_moves? integer # for one pass. 0 or absent: no limit

---@class vkchurn.DefragmentOptions: vkchurn.PassOptions
---@field strategy? vkchurn.Strategy # default `"balanced"`
---@field pool? vkchurn.Pool # default: every `"gpu"` pool
---@field room? number # in place of a strategy, make a request of this size fit, with few bytes moved: by opening a hole, or by freeing blocks for a new one
---@field alignment? number # of the request that `room` is for. With neither this nor `kind`, a `room` of the size last refused takes that request's alignment, kind and pool
---@field kind? "buffer"|"image" # of that request; default `"buffer"`
---@field mapped? boolean # also move mapped buffers, but not those of rings. Their older mappings go stale
---@field allocator_options? table<string, string|number|boolean> # reach the allocator with this call

---@class vkchurn.MigrateOptions: vkchurn.PassOptions
---@field resources vkchurn.Allocation[]
---@field to "host"|"device" # on the device, a resource returns to the pool that it was made in

---`"fast"` empties the blocks that are cheap to empty. `"balanced"` gets near the fewest blocks, with few bytes moved.
---`"full"` also joins the free space within each block. `"all"` moves everything once, to flush out missing handlers.
---@alias vkchurn.Strategy "balanced"|"fast"|"full"|"all"

---@class vkchurn.JobStats
---@field passes integer
---@field moves integer
---@field bytes_moved integer
---@field blocks_freed integer
---@field reached boolean # with `room`, that the request now fits; otherwise, that nothing was left behind, such as a block whose allocations fit the gaps of the others
---@field stayed vkchurn.Stayed[] # what a migration left where it was
---@field planning_ms number

---@class vkchurn.Stayed
---@field resource vkchurn.Buffer|vkchurn.Texture|vkchurn.Allocation
---@field reason "no_host_heap"|"max_bytes"|"no_room"|"pinned"|"skipped" # the last: by a handler, by a queue that cannot copy it, or by `cancel`
