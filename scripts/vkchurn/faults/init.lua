-- What each fault means. The one source is scenarios/hazards/CODE.lua: a comment with the rule, then the twins.
local faults = {}

---@class vkchurn.Explanation
---@field summary string one line
---@field rule string paragraphs, wrapped
---@field example string a whole scenario file

local HERE = debug.getinfo(1, "S").source:match "^@(.*/)"

-- Installing copies the twins to the first; the second is their place in a checkout.
local PATH = ("%stwins/?.lua;%s../../../scenarios/hazards/?.lua"):format(HERE, HERE)

---@param code string one of `fault.codes`
---@return vkchurn.Explanation
function faults.explain(code)
  local file <close> = assert(io.open(assert(package.searchpath(code, PATH)), "rb"))
  local summary, rule, example = file:read("a"):gsub("\r\n", "\n"):match "^%-%- (.-)\n%-%-(\n.-)\n(local .*)$"
  return { summary = summary, rule = rule:gsub("\n%-%- ?", "\n"):sub(2), example = example }
end

return faults
