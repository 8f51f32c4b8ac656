---@meta

-- ## What a device reports

---Counts the script's memory, rings included.
---@class vkchurn.Usage
---@field used integer
---@field reserved integer # the size of all blocks
---@field free integer # `reserved - used`
---@field waste number # `free / reserved`, or 0
---@field reclaimable integer # the bytes of the blocks that a tight repacking of each pool would give back, were nothing pinned
---@field largest_free integer
---@field fragmentation number # `1 - largest_free / free`, or 0
---@field blocks integer
---@field allocations integer
---@field driver_allocations integer # blocks allocated so far
---@field refused integer # blocks refused so far
---@field peak_used integer # this and the next two: the most at any moment, also within a frame
---@field peak_reserved integer
---@field peak_blocks integer

---@class vkchurn.Stats: vkchurn.Usage
---@field moves integer # this and the next: over all jobs
---@field bytes_moved integer
---@field barriers integer # a running total
---@field uploaded integer # bytes, a running total
---@field staging integer # vkchurn's own memory, outside a profile's limits
---@field vram vkchurn.HeapStats # the heap where `"gpu"` lands
---@field bar vkchurn.HeapStats # the heap where `"gpu_upload"` lands. Two roles may be one heap
---@field host vkchurn.HeapStats # the heap where `"upload"` lands
---@field memory_heaps vkchurn.HeapStats[] # Vulkan's heap `i` is at `i + 1`

---@class vkchurn.HeapStats: vkchurn.Usage
---@field size integer
---@field budget integer
---@field device_local boolean
---@field roles string[] # which of `vram`, `bar` and `host` it is

---@class vkchurn.Location
---@field block integer # the block's id
---@field offset integer
---@field size integer
---@field memory_type integer # this and the next: Vulkan's indices, from 0
---@field memory_heap integer
---@field device_local boolean
---@field host_visible boolean

---@class vkchurn.Block
---@field id integer
---@field size integer
---@field used integer
---@field largest_free integer
---@field memory_type integer
---@field memory_heap integer
---@field residency vkchurn.Residency
---@field pool integer # numbers the pools from 1, default ones too
---@field pool_name? string # absent for a default pool
---@field block_size integer # its pool's
---@field dedicated boolean
---@field ranges vkchurn.Range[] # in order of offset

---@class vkchurn.Leak
---@field kind string # such as `"buffer"`, `"list"` for commands that were never submitted, or `"block"` for an application's memory
---@field name? string
---@field file? string # with `line`, where it was made
---@field line? integer

---@class vkchurn.Range: vkchurn.Leak
---@field offset integer
---@field size integer
---@field alignment integer
---@field image boolean # counts as an image for `granularity`
---@field usage? string[]
---@field movable boolean
---@field retired boolean # waits for the GPU to be done with it
---@field leaving boolean # the old place of a move in the open pass
---@field aliases? vkchurn.Range[] # of an aliasing heap: the resources in it, with their offsets in the block
---@field active? boolean # of one of those

---@class vkchurn.Timings
---@field cpu vkchurn.Spread
---@field gpu vkchurn.Spread
---@field frames { frame: integer, cpu_ms: number, gpu_ms: number }[] # the last 131,072 that have ended

---Milliseconds for a frame.
---@class vkchurn.Spread
---@field median number
---@field p99 number
---@field max number

---Bytes a second.
---@class vkchurn.Bandwidth
---@field gpu_read number
---@field cpu_write? number # this and the next: for mapped memory
---@field cpu_read? number

---@class vkchurn.Info
---@field index integer # for `--device`
---@field name string
---@field type string # `discrete`, `integrated`, `virtual`, `cpu` or `other`
---@field driver string
---@field api_version string
---@field sparse boolean # it can make sparse buffers and textures
---@field queues table<string, { family: integer, index: integer }> # the hardware queue of each of the three
---@field memory vkchurn.Profile # the real device's
---@field profile vkchurn.Profile # the one in force
---@field residencies table<string, { memory_type: integer, memory_heap: integer, flags: string[] }> # where each lands first

---Another GPU's memory, laid over the device at hand. What is left out comes from `base`, or from the device.
---@class vkchurn.Profile
---@field base? string # a built-in profile's name
---@field description? string # for `vkchurn info`
---@field version? integer # of the format, in a profile file
---@field heaps? { size: integer, device_local: boolean }[]
---@field types? { heap: integer, flags: vkchurn.MemoryFlag[] }[] # `heap` counts from 0
---@field granularity? integer # Vulkan's bufferImageGranularity
---@field atom? integer # Vulkan's nonCoherentAtomSize
---@field max_allocations? integer
---@field max_allocation_size? integer
---@field image_alignment? integer

---Vulkan's memory property flags. A `"reserved"` type is listed, but never chosen. Each of the five flags before that
---one implies it.
---@alias vkchurn.MemoryFlag "device_local"|"host_visible"|"host_coherent"|"host_cached"|"lazily_allocated"|"protected"|"device_coherent"|"device_uncached"|"rdma_capable"|"reserved"
