---@meta

-- ## The device

---One scenario's memory, queues and clock. `<close>` closes it.
---@class vkchurn.Device
---@field graphics vkchurn.Queue # runs everything
---@field compute vkchurn.Queue # does not render
---@field transfer vkchurn.Queue # runs no shaders
---@field frame integer # the running frame number, over all loops; 0 before the first
local dev = {}

---@param description vkchurn.BufferDescription
---@return vkchurn.Buffer
function dev:buffer(description) end

---@param description vkchurn.TextureDescription
---@return vkchurn.Texture
function dev:texture(description) end

---Memory with no resource on it, for replaying workloads and dumps. It moves without a copy.
---@param description vkchurn.AllocationDescription
---@return vkchurn.Allocation
function dev:allocate(description) end

---Starts a Vulkan program that sees this device's profile, and whose memory counts in this device.
---@param description vkchurn.LaunchDescription
---@return vkchurn.Application
function dev:launch(description) end

---A pool with blocks of its own, of exactly its block size.
---@param description? vkchurn.PoolDescription
---@return vkchurn.Pool
function dev:pool(description) end

---Storage that the script lays out itself, with `heap` and `offset` in a description.
---@param description vkchurn.HeapDescription
---@return vkchurn.Heap
function dev:heap(description) end

---What such a buffer or texture takes in memory. A description with `width` is a texture's.
---@param description vkchurn.BufferDescription|vkchurn.TextureDescription
---@return integer size
---@return integer alignment
function dev:requirements(description) end

---A set for `cmd:read`, `cmd:write` and `cmd:dispatch`. It goes stale when one of its resources moves. The list may have a `name`.
---@param entries { [integer]: vkchurn.Buffer|vkchurn.Texture|vkchurn.View, name?: string }
---@return vkchurn.Set
function dev:descriptor_set(entries) end

---A bindless table, whose slots start empty. A command checks only the slots that it names.
---@param description vkchurn.TableDescription
---@return vkchurn.DescriptorTable
function dev:descriptor_table(description) end

---A compute shader of your own, for `cmd:dispatch`. One that does not compile, or is not valid SPIR-V, is
---`invalid_argument`.
---@param description vkchurn.ShaderDescription
---@return vkchurn.Shader
function dev:shader(description) end

---A ring that is refilled each frame: `begin`, `push`, `upload`.
---@param description? vkchurn.RingDescription
---@return vkchurn.Ring
function dev:upload_buffer(description) end

---A ring that keeps its records, and uploads only those that changed: `begin`, `set`, `upload`.
---@param description vkchurn.PersistentRingDescription
---@return vkchurn.Ring
function dev:persistent_upload_buffer(description) end

---Starts a job on what is live now. One job runs at a time.
---@param options? vkchurn.DefragmentOptions
---@return vkchurn.Job
function dev:defragment(options) end

---Starts a job that moves resources to host memory or back, for eviction under a budget.
---@param options vkchurn.MigrateOptions
---@return vkchurn.Job
function dev:migrate(options) end

---For `for frame in dev:frames(count)`, which counts from 1. A frame starts once the graphics work of
---`frames_in_flight` frames before it is done.
---@param count? integer # left out, it runs until a `break`
---@return fun(): integer
function dev:frames(count) end

---Starts the next frame, as a turn of `dev:frames` does.
---@return integer frame
function dev:next_frame() end

---Stops the open frame's CPU clock, as the end of a `dev:frames` loop does.
function dev:end_frame() end

---Waits for every queue.
function dev:wait_idle() end

---Checks every resource whose last write was a whole fill, and raises `corrupted` if one differs. It is an observer:
---it delivers nothing, and teaches the checker and the scripted clock nothing.
---@return integer checked
function dev:verify() end

---@return vkchurn.Stats
function dev:stats() end

---Sets limits on stats, such as `{ blocks = { max = 4 } }`. They are checked as each frame ends, before they are
---replaced, and when the device closes. They raise `expectation` at the call that crossed them, and unlike an `assert`
---can be shrunk. `vram`, `bar` and `host` take limits for one heap, such as `{ vram = { peak_reserved = { max = n } } }`.
---`memory_heaps` takes a list of them, in Vulkan's order.
---@param limits table<string, { min?: number, max?: number }|table>
function dev:expect(limits) end

---Every block with its ranges, in order.
---@return vkchurn.Block[]
function dev:snapshot() end

---Writes the layout as VMA 3.x JSON.
---@param path string
function dev:dump(path) end

---What the script has neither released nor given a lifetime.
---@return vkchurn.Leak[]
function dev:leaks() end

---@return vkchurn.Timings
function dev:timings() end

---@return vkchurn.Info
function dev:info() end

---Measures how fast a residency's memory is.
---@param residency vkchurn.Residency
---@return vkchurn.Bandwidth
function dev:measure(residency) end

---A budget starts as the heap's size. It refuses new blocks as `"exhausted"`, and evicts nothing.
---One above the heap's size is reported as given, and the heap's size still bounds the blocks.
---@param memory_heap "vram"|"bar"|"host"|integer # a role, or Vulkan's index from 0
---@param bytes number
function dev:set_budget(memory_heap, bytes) end

---Makes the n-th next block allocation fail as `"exhausted"`.
---@param n? integer # default 1; 0 calls it off
function dev:fail_next(n) end

---Makes the n-th next `vkMapMemory` fail, for an allocator that is written against Vulkan.
---@param n? integer # default 1; 0 calls it off
function dev:fail_next_map(n) end

---@return vkchurn.AllocatorInfo
function dev:allocator() end

---Makes a block ahead of need, to rebuild a known layout with `block` and `offset` in `dev:allocate`.
---@param description vkchurn.BlockDescription
---@return integer block
function dev:add_block(description) end

---Frees an empty block. One that is in use is `in_use`, or with `once_empty` loses its `keep` and goes like any other.
---@param block integer
---@param options? { once_empty?: boolean }
function dev:remove_block(block, options) end

---Checks the core's own structures against its totals, for tests of vkchurn itself.
function dev:check() end

---Waits for the GPU and frees everything. It raises `validation` if the layer reported something.
function dev:close() end
