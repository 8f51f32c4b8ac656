-- The C sources that are installed with vkchurn, for building plug-ins on a user's machine.
local sources = {}

local HERE = debug.getinfo(1, "S").source:match "^@(.*/)"

-- Installing copies them to the first folder; the others are their places in a checkout.
local PATH = ("@c/?;@examples/?;@../../../core/interface/?;@../../../adapters/vma/?"):gsub("@", function()
  return HERE
end)

---@param name string a file's
---@return string text
function sources.read(name)
  local file <close> = assert(io.open(assert(package.searchpath(name, PATH, "")), "rb"))
  return file:read "a"
end

return sources
