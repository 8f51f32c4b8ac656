-- A presented image, in the form that the report's page draws.
local image = {}

---@class vkchurn.Image
---@field width integer
---@field height integer
---@field pixels string red, green and blue of each, in Base64

---One frame on a hostile driver, and as it should be.
---@class vkchurn.ImagePair
---@field frame integer
---@field reference vkchurn.Image
---@field hostile vkchurn.Image

local DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

---@param pixel string three bytes, which are exactly four digits
---@return string
local function in_base64(pixel)
  local bits = string.unpack(">I3", pixel)
  local function digit(shift)
    return DIGITS:byte((bits >> shift & 63) + 1)
  end
  return string.char(digit(18), digit(12), digit(6), digit(0))
end

---@param path string of a binary PPM
---@return vkchurn.Image? image nil unless the file is there and whole
function image.read(path)
  local file <close> = io.open(path, "rb")
  local width, height, pixels = (file and file:read "a" or ""):match "^P6%s+(%d+)%s+(%d+)%s+255%s(.*)$"
  if not pixels or #pixels ~= 3 * width * height then return nil end
  return { width = tonumber(width), height = tonumber(height), pixels = pixels:gsub("...", in_base64) }
end

return image
