-- VMA's format has no key for an allocation's residency, its alignment or whether it may move. `dev:dump` writes them
-- as one word in CustomData, such as "vkchurnGpu256Pinned", since VMA's schema allows only letters and digits there.
local tag = {}

local WORDS = { gpu = "Gpu", upload = "Upload", gpu_upload = "Gpuupload", readback = "Readback" }
local RESIDENCIES = {}
for residency, word in pairs(WORDS) do
  RESIDENCIES[word] = residency
end

---@param residency string
---@param alignment integer
---@param movable boolean
---@return string
function tag.write(residency, alignment, movable)
  return ("vkchurn%s%d%s"):format(WORDS[residency], alignment, movable and "" or "Pinned")
end

---@param data any
---@return string? residency nil if the data is an application's own
---@return integer? alignment
---@return boolean? movable
function tag.read(data)
  if type(data) ~= "string" then return nil end
  local word, digits, pinned = data:match "^vkchurn(%a+)(%d+)(%a*)$"
  local alignment = digits and math.tointeger(tonumber(digits))
  if not (RESIDENCIES[word] and alignment and alignment > 0 and alignment & (alignment - 1) == 0) then
    return nil
  end
  return RESIDENCIES[word], alignment, pinned ~= "Pinned"
end

return tag
