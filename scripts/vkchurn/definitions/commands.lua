---@meta

-- ## Queues and commands

---A timeline of fence values. Value 0 is always complete.
---@class vkchurn.Queue
---@field name string
local queue = {}

---Starts a list.
---@return vkchurn.Commands
function queue:commands() end

---Orders this queue's later lists and binds after a value of another, or after a bind of its own.
---@param other vkchurn.Queue
---@param value integer
function queue:wait_for(other, value) end

---Takes pages from the allocator for a sparse resource, and binds them. Pages that are bound already stay as they are.
---Nothing is ordered with a bind but by a wait, not even this queue's lists.
---@param res vkchurn.Resource
---@param region? vkchurn.BufferRegion|vkchurn.Subresources # whole pages, but for the edge; left out, everything
---@return integer value
function queue:bind(res, region) end

---Unbinds the pages of the region that are bound, and frees them once that is known to be done.
---@param res vkchurn.Resource
---@param region? vkchurn.BufferRegion|vkchurn.Subresources # as for `bind`
---@return integer value
function queue:unbind(res, region) end

---Blocks the host until the value is reached.
---@param value integer
function queue:wait(value) end

---The value reached, which the host from now on knows to be done.
---@return integer
function queue:completed() end

---The value of the last list submitted.
---@return integer
function queue:submitted() end

---With scripted timing, work shows as completed this many frames after it was submitted. The default is
---`frames_in_flight`.
---@param frames integer
---@param hi? integer # draws each latency from `frames` to this, by the device's seed
function queue:set_latency(frames, hi) end

---A list of commands. Resources that it names are found at `submit`, so only sets, tables and pushed addresses go stale.
---@class vkchurn.Commands
local cmd = {}

---Copies the bytes to staging during the call.
---@param res vkchurn.Resource
---@param bytes string
---@param region? vkchurn.BufferRegion|vkchurn.TextureRegion
---@return vkchurn.Commands
function cmd:upload(res, bytes, region) end

---@param res vkchurn.Resource
---@param region? vkchurn.BufferRegion|vkchurn.TextureRegion
---@return vkchurn.Result
function cmd:download(res, region) end

---@param src vkchurn.Resource
---@param dst vkchurn.Resource
---@param regions? vkchurn.BufferCopy|vkchurn.TextureCopy|(vkchurn.BufferCopy|vkchurn.TextureCopy)[]
---@return vkchurn.Commands
function cmd:copy(src, dst, regions) end

---Writes `churn.pattern`, as a transfer write.
---@param res vkchurn.Resource
---@param seed integer
---@return vkchurn.Commands
function cmd:fill(res, seed) end

---Uses the texture as an attachment.
---@param texture vkchurn.Texture
---@param options? vkchurn.RenderOptions
---@return vkchurn.Commands
function cmd:render(texture, options) end

---Runs a shader that reads every entry: as storage if so declared, else as uniform, texel or sampled.
---@param set vkchurn.Set|vkchurn.DescriptorTable
---@param options? vkchurn.ReadOptions
---@return vkchurn.Result
function cmd:read(set, options) end

---Runs a compute shader that writes the pattern to the entries that are storage.
---@param set vkchurn.Set|vkchurn.DescriptorTable
---@param seed integer
---@param options? vkchurn.WriteOptions
---@return vkchurn.Commands
function cmd:write(set, seed, options) end

---Runs your own shader. What it reads and writes comes from its code.
---@param shader vkchurn.Shader
---@param set? vkchurn.Set # entry `i` is binding `i - 1`; nil if the shader has no bindings
---@param options? vkchurn.DispatchOptions
---@return vkchurn.Commands
function cmd:dispatch(shader, set, options) end

---A read that is checked and ordered like any other, but runs nothing. It stands for a draw.
---@param what vkchurn.Resource|vkchurn.View|vkchurn.Set|vkchurn.DescriptorTable
---@param access vkchurn.ReadAccess # the resource needs the usage that goes with it
---@param options? vkchurn.UseOptions
---@return vkchurn.Commands
function cmd:use(what, access, options) end

---Hands the object, even a stale set, to the list, and retires it after the list.
---@param object vkchurn.Object
---@return vkchurn.Commands
function cmd:track(object) end

---Makes writes to this resource visible. As in Vulkan, its execution dependency covers every resource.
---@param res vkchurn.Resource
---@param from vkchurn.Access|vkchurn.Access[]
---@param to vkchurn.Access|vkchurn.Access[]
---@param options? vkchurn.BarrierOptions
---@return vkchurn.Commands
function cmd:barrier(res, from, to, options) end

---A barrier on all memory.
---@param from vkchurn.Access|vkchurn.Access[]
---@param to vkchurn.Access|vkchurn.Access[]
---@param options? vkchurn.BarrierStages
---@return vkchurn.Commands
function cmd:memory_barrier(from, to, options) end

---Makes a resource in an aliasing heap active, and all that it overlaps inactive. A buffer has the bytes that other
---buffers wrote there. All other contents, and a texture's layout, are undefined. It is also a barrier on all memory,
---to follow the accesses of the others.
---@param res vkchurn.Resource
---@param from? vkchurn.Access|vkchurn.Access[] # this and the next: left out, every access
---@param to? vkchurn.Access|vkchurn.Access[]
---@param options? vkchurn.AliasOptions
---@return vkchurn.Commands
function cmd:alias(res, from, to, options) end

---Checks the list whole, and submits it. A fault names the line that recorded the command.
---@return integer value
function cmd:submit() end

---Delivered once its list is reclaimed, by `wait`, `wait_idle` or frame pacing, not by `completed` alone. Before that,
---reading it is `not_ready`.
---@class vkchurn.Result
local result = {}

---Of a download.
---@return string
function result:bytes() end

---Of a read, in the order of the set or of `slots`. A buffer's equals `churn.checksum` of its range; a texture's is of decoded texels.
---@return integer[]
function result:checksums() end

---@class vkchurn.BufferCopy
---@field src_offset? number
---@field dst_offset? number
---@field size? number # default: to the source's end

---The keys of a region apply to each side that is a texture.
---@class vkchurn.TextureCopy: vkchurn.TextureRegion
---@field src? vkchurn.TextureRegion|vkchurn.BufferRegion # a region for the source alone
---@field dst? vkchurn.TextureRegion|vkchurn.BufferRegion # and for the destination
---@field src_offset? number # this and the next: on the side that is a buffer
---@field dst_offset? number

---@class vkchurn.RenderOptions
---@field clear? number[]|table<string, number>|number # `{ r, g, b, a }` or `{ depth, stencil }`, by position or name; left out, the contents stay
---@field mip? integer
---@field layer? integer

---@class vkchurn.DispatchOptions
---@field groups? integer[]|integer # how many workgroups along x, y and z; each defaults to 1
---@field push? (number|string|vkchurn.Buffer|vkchurn.View)[]|string # the push constants. An integer or a float is 32 bits, and a string is its bytes. A buffer or a view is its address, which counts as a read and a write of it

---@class vkchurn.WriteOptions
---@field slots? integer[] # of a table; default: those that are set now. What they hold is looked up at `submit`

---@class vkchurn.ReadOptions: vkchurn.WriteOptions
---@field stage? vkchurn.Stage # for a shader, `"compute"` (default), `"vertex"` or `"fragment"`

---@class vkchurn.UseOptions: vkchurn.ReadOptions
---@field region? vkchurn.BufferRegion|vkchurn.Subresources # of a resource; left out, everything

---Left out, the stages are all that can do the access. With the access `"none"` they make an execution dependency.
---@class vkchurn.BarrierStages
---@field from_stages? vkchurn.Stage|vkchurn.Stage[]
---@field to_stages? vkchurn.Stage|vkchurn.Stage[]

---@class vkchurn.AliasOptions: vkchurn.BarrierStages
---@field layout? vkchurn.ImageLayout # the new one; left out, it stays

---@class vkchurn.BarrierOptions: vkchurn.AliasOptions
---@field region? vkchurn.BufferRegion|vkchurn.Subresources # left out, everything
---@field release_to? vkchurn.Queue # gives an exclusive resource up to that queue; `to` is ignored
---@field acquire_from? vkchurn.Queue # takes what that queue released, with the same region and layout; `from` is ignored

---@class vkchurn.Subresources: vkchurn.TextureRegion
---@field mips? integer # default 1
---@field layers? integer # default 1

---@alias vkchurn.Access "none"|"transfer_read"|"transfer_write"|"shader_read"|"shader_write"|"attachment"|"host_read"|"vertex_read"|"index_read"|"indirect_read"|"depth_read"

---@alias vkchurn.ReadAccess "transfer_read"|"shader_read"|"vertex_read"|"index_read"|"indirect_read"|"depth_read"

---@alias vkchurn.Stage "indirect"|"vertex_input"|"vertex"|"fragment"|"attachment"|"compute"|"transfer"|"host"|"all"

---@alias vkchurn.ImageLayout "undefined"|"general"|"transfer_src"|"transfer_dst"|"shader_read"|"attachment"|"depth_read"
