---@meta

-- ## Allocators in Lua

---An allocator's file returns `function(memory, options)`. That is called once for each device, with the scenario's
---`allocator_options`, and returns this table.
---@class vkchurn.Allocator
---@field allocate fun(request: vkchurn.MemoryRequest): integer?, integer? # returns a block and an offset, or nil if there is no room
---@field free fun(block: integer, offset: integer, size: integer) # also for the source of each move, and the destination of each declined one
---@field plan? fun(limits: vkchurn.PassLimits): vkchurn.PlannedMove[]? # reserves the destinations of a pass. No moves end the job
---@field close? fun() # is called after the last `free`, and must free every block
---@field totals? fun(): { blocks: integer?, reserved: integer?, allocations: integer?, used: integer? } # its own books, which must agree with vkchurn's
---@field variants? vkchurn.Variants

---For each call, the `allocator_options` that the conformance suite is to try on it.
---@class vkchurn.Variants
---@field open? table[]
---@field allocate? table[]
---@field pool? table[]
---@field defragment? table[]

---@class vkchurn.AllocatorInfo
---@field options table # those for `churn.open` that choose the same allocator
---@field variants vkchurn.Variants # with a list for every call

---Stands in for the driver.
---@class vkchurn.Memory
---@field profile vkchurn.Profile # as in `dev:info()`
---@field block_size? integer # the scenario's option
local memory = {}

---@param memory_type integer # Vulkan's index
---@param size integer
---@param dedicated? boolean # tells the stats that the block is for one allocation
---@return integer? block # nil if it is refused
function memory:allocate(memory_type, size, dedicated) end

---@param block integer
function memory:free(block) end

---What the heap's budget has left for new blocks. It is negative if the budget was lowered below what is held.
---@param memory_heap integer # Vulkan's index
---@return integer
function memory:bytes_left(memory_heap) end

---@class vkchurn.MemoryRequest
---@field size integer
---@field alignment integer # a power of two
---@field kind "buffer"|"image"
---@field memory_types integer[] # Vulkan's indices of those allowed, best first
---@field name? string
---@field dedicated boolean # it would like a block to itself
---@field movable boolean # if false, a move of it will be declined, unless it and the job are both `mapped`
---@field mapped boolean # only its mapping keeps it from moving
---@field allocator_options? table # those of the script's call

---@class vkchurn.PassLimits
---@field max_moves integer # this and the next: `math.maxinteger` if the script set none
---@field max_bytes integer
---@field strategy "balanced"|"fast"|"full"
---@field mapped boolean # the job also moves requests that were `mapped`
---@field allocator_options? table # those of `dev:defragment`

---@class vkchurn.PlannedMove
---@field block integer
---@field offset integer
---@field to_block integer
---@field to_offset integer
