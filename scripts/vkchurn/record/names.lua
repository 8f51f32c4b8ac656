-- Chooses the variables of a written program.
local literal = require "vkchurn.record.literal"
local program = require "vkchurn.record.program"

-- Lua allows 200 locals in a function. Past this many, objects are fields of one table.
local MAX_LOCALS = 150

local names = {}

local WORDS = { commands = "cmd", device = "other" }

---Nothing refers to these for long, so their variables are used again, which lets Lua collect them.
names.PASSING = { commands = true, result = true, mapping = true, fence = true }

---@class vkchurn.Names
---@field of table<vkchurn.Ref, string> for each ref that is needed
---@field declares table<vkchurn.Ref, boolean> the refs whose step says `local`
---@field preamble string? declarations that must come first

---@param steps vkchurn.Step[]
---@return table<vkchurn.Ref, integer> last the step that needs each ref last
---@return vkchurn.Ref[] shared the refs that handlers need, in a stable order
local function uses(steps)
  local last, shared, index = {}, {}, 0
  local function note(ref, in_handler)
    if ref.fixed or last[ref] == math.maxinteger then return end
    last[ref] = in_handler and math.maxinteger or index
    if in_handler then shared[#shared + 1] = ref end
  end
  for i, step in ipairs(steps) do
    index = i
    program.each_ref(step, note)
  end
  table.sort(shared, function(a, b)
    return a.serial < b.serial
  end)
  return last, shared
end

---@param ref vkchurn.Ref
---@return string word that its variable is named after
function names.word(ref)
  local word = ref.name and ref.name:sub(1, 32):lower():gsub("[^%w]+", "_"):match "^_*(%a.-)_*$"
  return word and (literal.is_name(word) and not _G[word] and word or word .. "_")
    or WORDS[ref.type]
    or ref.type
end

---@return fun(ref: vkchurn.Ref): string
local function namer()
  local counts = {}
  local taken = { dev = true, churn = true, e = true, o = true, data = true, part = true }
  return function(ref)
    local word = names.word(ref)
    local name = word
    while taken[name] do
      counts[word] = (counts[word] or 1) + 1
      name = word .. (word:find "%d$" and "_" or "") .. counts[word]
    end
    taken[name] = true
    return name
  end
end

---@param steps vkchurn.Step[]
---@return vkchurn.Names
function names.choose(steps)
  local last, shared = uses(steps)
  local of, declares, count, new_name = {}, {}, 0, namer()
  local passing = {}

  for i, step in ipairs(steps) do
    local ref = step.result
    if ref and last[ref] then
      local before = names.PASSING[ref.type] and last[ref] < math.maxinteger and (passing[ref.type] or {})
      if before and before[1] and last[before[1]] < i then
        of[ref] = of[table.remove(before, 1)]
      else
        of[ref], declares[ref], count = new_name(ref), true, count + 1
      end
      if before and #before < MAX_LOCALS then
        passing[ref.type], before[#before + 1] = before, ref
      end
    end
  end

  local early = {}
  for i, ref in ipairs(shared) do
    if not of[ref] then
      of[ref], count = new_name(ref), count + 1
    end
    early[i], declares[ref] = of[ref], nil
  end
  if count <= MAX_LOCALS then
    return { of = of, declares = declares, preamble = early[1] and "local " .. table.concat(early, ", ") }
  end
  for ref, name in pairs(of) do
    of[ref] = "o." .. name
  end
  return { of = of, declares = {}, preamble = "local o = {}" }
end

return names
