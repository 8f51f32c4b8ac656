-- Numbers as people read them.
local format = {}

local UNITS <const> = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" }

---As the core's messages give a size: "512 B", "1.5 MiB", "45.13 GiB".
---@param count number
---@return string
function format.bytes(count)
  local unit = 1
  while count >= 1024 and unit < #UNITS do
    count, unit = count / 1024, unit + 1
  end
  return ("%.4g %s"):format(count, UNITS[unit])
end

return format
