-- Which parts of what a program shows are steady, and where two runs differ in those.

---@class vkchurn.Steady
---@field left_out table<vkchurn.ShownPart, { count: integer, first: integer }>
---@field private places vkchurn.Place[] those that are compared
---@field private sample vkchurn.Shown
local Steady = {}
Steady.__index = Steady

---@alias vkchurn.ShownPart "ending"|"image"|"line"|"file"

---One thing that a run shows.
---@class vkchurn.Place
---@field part vkchurn.ShownPart
---@field index integer a negative one counts from the end

---@class vkchurn.Difference
---@field number integer of the image, line or file, from 1
---@field expected any
---@field got any

---The first difference in each part that has one.
---@alias vkchurn.Differences table<vkchurn.ShownPart, vkchurn.Difference>

local PARTS = { "image", "line", "file", "ending" }

---@param shown vkchurn.Shown
---@param place vkchurn.Place
---@return any value
---@return integer number
local function value_at(shown, place)
  local list = shown[place.part]
  local number = place.index > 0 and place.index or #list + 1 + place.index
  return list[number], number
end

---A program that runs for a fixed time presents more images in some runs than in others.
---@param a vkchurn.Shown
---@param b vkchurn.Shown
---@param place vkchurn.Place
---@return boolean
local function differs_at(a, b, place)
  local first, second = value_at(a, place), (value_at(b, place))
  return first ~= second and not (place.part == "image" and not (first and second))
end

---If the number of lines varies, those that follow the first difference can only be counted from the end.
---@param a string[]
---@param b string[]
---@return integer from_start
---@return integer from_end
local function comparable_lines(a, b)
  if #a == #b then return #a + 1, 0 end -- The absent line after the last is steady too.
  local from_start, common = 0, math.min(#a, #b)
  while from_start < common and a[from_start + 1] == b[from_start + 1] do
    from_start = from_start + 1
  end
  return from_start, common - from_start
end

---@param a vkchurn.Shown
---@param b vkchurn.Shown another run on the same driver
---@return vkchurn.Steady
function Steady.new(a, b)
  local places, from_start, from_end = {}, comparable_lines(a.line, b.line)
  local counts = { image = math.min(#a.image, #b.image), line = from_start, file = #a.file, ending = 1 }
  for _, part in ipairs(PARTS) do
    for index = 1, counts[part] do
      places[#places + 1] = { part = part, index = index }
    end
  end
  for index = -from_end, -1 do
    places[#places + 1] = { part = "line", index = index }
  end
  local self = setmetatable({ places = places, sample = a, left_out = {} }, Steady)
  if #a.line ~= #b.line then
    self.left_out.line = { count = math.abs(#a.line - #b.line), first = from_start + 1 }
  end
  self:learn(a, b)
  return self
end

---Leaves out whatever differs between two runs that should have shown the same. How a run ends is never left out.
---@param a vkchurn.Shown
---@param b vkchurn.Shown
function Steady:learn(a, b)
  local before = self.places
  self.places = {}
  for _, place in ipairs(before) do
    if place.part ~= "ending" and differs_at(a, b, place) then
      local left_out = self.left_out[place.part] or { count = 0, first = select(2, value_at(a, place)) }
      self.left_out[place.part], left_out.count = left_out, left_out.count + 1
    else
      table.insert(self.places, place)
    end
  end
end

---@return integer places that are still compared
function Steady:size()
  return #self.places
end

---@param a vkchurn.ShownLine?
---@param b vkchurn.ShownLine?
---@return boolean
local function differ_only_in_numbers(a, b)
  if not (a and b) then return false end
  local first, second = a:match "^[^\n]*", b:match "^[^\n]*"
  return first ~= second and first:gsub("%d+", "0") == second:gsub("%d+", "0")
end

---@param expected vkchurn.Shown
---@param got vkchurn.Shown
---@param excuses_numbers boolean? lines that differ only in their decimal numbers count as the same
---@return vkchurn.Differences?
function Steady:compare(expected, got, excuses_numbers)
  local differences = {}
  for _, place in ipairs(self.places) do
    if not differences[place.part] and differs_at(expected, got, place) then
      local value, number = value_at(expected, place)
      local other = value_at(got, place)
      if not (excuses_numbers and place.part == "line" and differ_only_in_numbers(value, other)) then
        differences[place.part] = { number = number, expected = value, got = other }
      end
    end
  end
  return next(differences) and differences or nil
end

---A line such as "took 3 ms" can pass for steady by chance, and so can one image among unsteady ones.
---@param differences vkchurn.Differences
---@return boolean
function Steady:may_be_chance(differences)
  return not (differences.ending or differences.file or differences.image and not self.left_out.image)
end

---@return table<vkchurn.ShownPart, integer> counts of what is still compared, but for lines that are blank
function Steady:counts()
  local counts = { image = 0, line = 0, file = 0, ending = 0 }
  for _, place in ipairs(self.places) do
    local value = value_at(self.sample, place)
    if value and not (place.part == "line" and value:find "^%s*\n") then
      counts[place.part] = counts[place.part] + 1
    end
  end
  return counts
end

return Steady
