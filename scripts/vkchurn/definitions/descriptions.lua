---@meta

-- ## Descriptions

---`"gpu"` is device-local, never mapped, and the only kind that defragmentation moves by default. `"upload"` is
---host-local and mapped. `"gpu_upload"` is device-local and mapped, and falls back to `"upload"`. `"readback"` is
---host-cached and mapped.
---@alias vkchurn.Residency "gpu"|"upload"|"gpu_upload"|"readback"

---An `"exclusive"` resource belongs to the queue that first uses it, until two barriers hand it over.
---@alias vkchurn.Sharing "concurrent"|"exclusive"

---@alias vkchurn.BufferUsage "vertex"|"index"|"indirect"|"uniform"|"texel"|"storage"|"transfer_src"|"transfer_dst"

---@alias vkchurn.TextureUsage "storage"|"transfer_src"|"transfer_dst"|"sampled"|"color_attachment"|"depth_attachment"

---Where an allocation, buffer or texture goes.
---@class vkchurn.Placement
---@field name? string # for messages and views
---@field residency? vkchurn.Residency # default `"gpu"`, or the pool's or heap's
---@field pool? vkchurn.Pool
---@field alignment? number
---@field dedicated? boolean # take a block of its own
---@field movable? boolean # default true
---@field spill? boolean # let `"gpu"` fall back to host memory
---@field allocator_options? table<string, string|number|boolean> # reach the allocator with this call
---@field lifetime? integer # the number of frames after which it is retired
---@field offset? number # its place in `heap` or `block`

---@class vkchurn.AllocationDescription: vkchurn.Placement
---@field size number
---@field memory_type_bits? integer # as in Vulkan: of the types that suit the residency, only these will do
---@field maps_briefly? boolean # tells a plug-in that the CPU maps it once, and does not keep it mapped
---@field kind? "buffer"|"image" # what it counts as for `granularity`; default `"buffer"`
---@field block? integer # place it in this block

---@class vkchurn.ResourceDescription: vkchurn.Placement
---@field heap? vkchurn.Heap # place it in this heap
---@field sharing? vkchurn.Sharing # default `"concurrent"`
---@field sparse? boolean # hold no memory but the pages that `queue:bind` gives it; a texture must be 2D
---@field footprint? { size: integer, alignment: integer } # lay it out by another driver's requirements

---@class vkchurn.BufferDescription: vkchurn.ResourceDescription
---@field size number
---@field usage? vkchurn.BufferUsage[] # the script's transfers, sets and views need theirs; fills, checks and moves need none

---@class vkchurn.TextureDescription: vkchurn.ResourceDescription
---@field width integer
---@field height? integer # left out, the texture is 1D
---@field depth? integer # above 1, it is 3D
---@field mips? integer # this and the next two: default 1
---@field layers? integer # a cube's count its faces
---@field samples? integer
---@field format? string # Vulkan's name in lower case; default `"r8g8b8a8_unorm"`
---@field usage? vkchurn.TextureUsage[]
---@field cube? boolean
---@field mutable? boolean # allow views of another format

---@class vkchurn.PoolDescription
---@field name? string
---@field residency? vkchurn.Residency # default `"gpu"`
---@field block_size? number # default: the device's
---@field memory_type? integer # Vulkan's index; default: the residency's
---@field max_blocks? integer # 0 or absent: no limit
---@field allocator_options? table<string, string|number|boolean> # reach the allocator with this call

---@class vkchurn.HeapDescription
---@field size number
---@field name? string
---@field residency? vkchurn.Residency # default `"gpu"`
---@field aliasing? boolean # its resources may overlap; see `cmd:alias`

---It has exactly one of `glsl`, `spirv` and `file`.
---@class vkchurn.ShaderDescription
---@field glsl? string # the source, which needs the program `glslangValidator`
---@field spirv? string # the bytes
---@field file? string # a path to either; a relative one is looked for in the working folder and beside the script
---@field name? string

---@class vkchurn.TableDescription
---@field slots integer
---@field name? string

---@class vkchurn.BlockDescription
---@field size number
---@field residency? vkchurn.Residency # default `"gpu"`
---@field pool? vkchurn.Pool
---@field memory_type? integer # Vulkan's index; default: the residency's first
---@field dedicated? boolean
---@field keep? boolean # it stays, even when emptied, until `dev:remove_block`

---@class vkchurn.BufferRegion
---@field offset? number # default 0
---@field size? number # default: to the end

---Left out, a region is mip 0 of layer 0, tightly packed.
---@class vkchurn.TextureRegion
---@field mip? integer
---@field layer? integer
---@field x? integer
---@field y? integer
---@field z? integer
---@field width? integer # this and the next two: default to the edge
---@field height? integer
---@field depth? integer
---@field row_stride? integer # this and the next: in bytes, of the host's or the buffer's side
---@field slice_stride? integer
---@field aspect? vkchurn.Aspect

---@alias vkchurn.Aspect "color"|"depth"|"stencil"

---@class vkchurn.BufferViewDescription: vkchurn.BufferRegion
---@field format? string # needs `texel` usage
---@field name? string

---@class vkchurn.TextureViewDescription
---@field mip? integer
---@field mips? integer # default: to the last
---@field layer? integer
---@field layers? integer # default: to the last
---@field type? vkchurn.ViewType
---@field format? string # another needs `mutable`, and the same texel size
---@field name? string

---@alias vkchurn.ViewType "1d"|"1d_array"|"2d"|"2d_array"|"3d"|"cube"|"cube_array"
