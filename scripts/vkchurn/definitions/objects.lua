---@meta

-- ## Objects

---What every GPU object has. Garbage collection frees none. `tostring` describes it, as it does stats and locations.
---@class vkchurn.Object
---@field name? string
---@field kind string # such as `"buffer"`
---@field residency? vkchurn.Residency # as it was asked for, or its pool's or heap's; `location()` says where it is now
---@field usage? string[] # what a buffer, texture or ring declared
---@field pool? vkchurn.Pool # the pool that it was made in
local object = {}

---Frees it now. It is an `in_use` fault if the GPU may still use it.
function object:release() end

---Frees it as soon as the GPU is known to be done with it. `<close>` does the same.
function object:retire() end

---@class vkchurn.Allocation: vkchurn.Object
---@field size integer # for a texture, of its tightly packed texel blocks
local allocation = {}

---@return vkchurn.Location
function allocation:location() end

---Adds a handler for moves, and returns the object. A handler keeps nothing alive, and is dropped on release.
---@generic T
---@param self T
---@param event vkchurn.MoveEvent
---@param handler fun(e: vkchurn.Move)
---@return T
function allocation:on(event, handler) end

---A buffer or a texture. `upload`, `download` and `fill` run on the transfer queue, or go through the mapping, bring
---their own barriers, and finish before they return. `checksum` and `verify` are observers, like `dev:verify`.
---@class vkchurn.Resource: vkchurn.Allocation
---@field page_size? integer # the bytes in a page, if it is sparse
local res = {}

---@param bytes string
---@param region? vkchurn.BufferRegion|vkchurn.TextureRegion
function res:upload(bytes, region) end

---@param region? vkchurn.BufferRegion|vkchurn.TextureRegion
---@return string
function res:download(region) end

---Writes `churn.pattern` over all of it.
---@param seed integer
function res:fill(seed) end

---@return integer
function res:checksum() end

---Raises `corrupted` unless it holds the pattern of this seed.
---@param seed integer
---@return true
function res:verify(seed) end

---Whether all of the region is bound, or will be once the binds so far have run. The region need not be whole pages.
---@param region? vkchurn.BufferRegion|vkchurn.Subresources # left out, everything
---@return boolean
function res:resident(region) end

---Does not wait. It is a `residency_mismatch` for GPU-only memory, and so for any texture.
---@return vkchurn.Mapping
function res:map() end

---Ends its mappings.
function res:unmap() end

---@class vkchurn.Buffer: vkchurn.Resource
local buffer = {}

---@param description? vkchurn.BufferViewDescription
---@return vkchurn.View
function buffer:view(description) end

---@class vkchurn.Texture: vkchurn.Resource
---@field width integer
---@field height integer
---@field depth integer
---@field mips integer
---@field layers integer
---@field samples integer
---@field format string
---@field tile? vkchurn.Tile # the extent of a page, if it is sparse
---@field mip_tail? integer # the first mip of a sparse texture's tail, which is bound whole; `mips` if it has none
local texture = {}

---@param description? vkchurn.TextureViewDescription
---@return vkchurn.View
function texture:view(description) end

---The layout that submitted work leaves it in. Between a release and its acquire that is `"undefined"`.
---@param mip? integer # default 0
---@param layer? integer # default 0
---@return vkchurn.ImageLayout
function texture:layout(mip, layer) end

---An extent in texels. It is also the list of its width and height.
---@class vkchurn.Tile
---@field width integer
---@field height integer

---Part of a resource. It keeps nothing alive, and follows its resource through a move.
---@class vkchurn.View: vkchurn.Object
---@field size? integer # for a buffer's view

---@class vkchurn.Set: vkchurn.Object

---@class vkchurn.Shader: vkchurn.Object

---@class vkchurn.DescriptorTable: vkchurn.Object
---@field slots integer
local descriptor_table = {}

---Setting a slot that pending work uses is `in_use`. A slot goes stale when its resource moves.
---@param slot integer # from 0
---@param entry? vkchurn.Buffer|vkchurn.Texture|vkchurn.View # nil empties the slot
function descriptor_table:set(slot, entry) end

---Touching bytes that the GPU may still be using is a `host_hazard`.
---@class vkchurn.Mapping
local mapping = {}

---@param offset number
---@param bytes string
function mapping:write(offset, bytes) end

---@param offset number
---@param size number
---@return string
function mapping:read(offset, size) end

---With `flush = "manual"`, non-coherent memory needs this after the CPU writes. The range is rounded out to atoms.
---@param offset? number # default 0
---@param size? number # default: to the end
function mapping:flush(offset, size) end

---With `flush = "manual"`, non-coherent memory needs this after the wait, and before the CPU reads what the GPU wrote.
---@param offset? number # default 0
---@param size? number # default: to the end
function mapping:invalidate(offset, size) end

---@class vkchurn.Pool: vkchurn.Object
local pool = {}

---@return vkchurn.Usage
function pool:stats() end

---Sets limits on the pool's stats, as `dev:expect` does on the device's.
---@param limits table<string, { min?: number, max?: number }>
function pool:expect(limits) end

---@class vkchurn.Heap: vkchurn.Object
---@field size integer
local heap = {}

---@return vkchurn.Location
function heap:location() end
