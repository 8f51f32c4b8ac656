---@meta

-- ## Upload rings

---One buffer with a region for each slot. Growth retires the old buffer. Writing a region that the GPU may still read
---is a `host_hazard`.
---@class vkchurn.Ring: vkchurn.Object
---@field buffer? vkchurn.Buffer # once something is uploaded
---@field offset integer # of this frame's region
---@field stride integer # from one region to the next
---@field slots integer
---@field capacity integer # this and the next: in records for a persistent ring
---@field count integer
---@field alignment integer
---@field record_size integer # 0 unless persistent
---@field last_upload_bytes integer
---@field last_upload_regions integer
local ring = {}

---Goes to the next region.
---@param count? integer # for a persistent ring, how many records it now has
function ring:begin(count) end

---Adds bytes to a ring that is not persistent.
---@param bytes string
---@return integer offset # aligned, within the region
function ring:push(bytes) end

---Sets a record. It is marked, in every region, only if its bytes differ.
---@param i integer # from 1
---@param bytes string
function ring:set(i, bytes) end

---Sets all the records, which lie back to back.
---@param bytes string
function ring:set_all(bytes) end

---A record, as the host holds it.
---@param i integer
---@return string
function ring:get(i) end

---All the records, as the host holds them.
---@return string[]
function ring:items() end

---Writes what this region lacks.
function ring:upload() end

---This frame's live bytes, for a set. It needs no release.
---@return vkchurn.View
function ring:view() end

---@class vkchurn.RingDescription
---@field name? string
---@field usage? vkchurn.BufferUsage[] # default `{ "storage" }`
---@field residency? vkchurn.Residency # default `"upload"`
---@field alignment? integer # default 256
---@field slots? integer # default `frames_in_flight`

---@class vkchurn.PersistentRingDescription: vkchurn.RingDescription
---@field record_size integer
---@field merge_gap? integer # an upload joins runs up to this many clean records apart; default 16
