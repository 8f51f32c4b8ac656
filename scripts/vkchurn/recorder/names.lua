-- Chooses the variables of a program.
local literal = require "vkchurn.base.literal"
local program = require "vkchurn.recorder.program"
local tables = require "vkchurn.base.tables"

-- Lua allows 200 locals in a function. Past this many, objects are fields of the table `o`.
local MAX_LOCALS = 150

-- What a variable is called if its object has no name, where the name of the type would not do.
local TYPE_WORDS = { commands = "cmd", device = "other" }

-- Scripts use values of these types only briefly. Their variables are reused, so that Lua can collect the old values.
local SHORT_LIVED = { commands = true, result = true, mapping = true, fence = true }

local NONE = {}

local names = {}

---@class vkchurn.Names
---@field of table<vkchurn.Ref, string> the variable of each ref that some step uses
---@field declares table<vkchurn.Ref, boolean> the refs whose step says `local`
---@field preamble string? declarations that must come first

---@param steps vkchurn.Step[]
---@return table<vkchurn.Ref, integer> last_use the index of the last step that needs each ref
---@return vkchurn.Ref[] in_handlers the refs that handlers need, which is for as long as the program runs
local function find_uses(steps)
  local last_use, in_handlers, index = {}, {}, 0
  local function note(ref, in_handler)
    if ref.expression or last_use[ref] == math.maxinteger then return end
    last_use[ref] = in_handler and math.maxinteger or index
    if in_handler then in_handlers[#in_handlers + 1] = ref end
  end
  for i, step in ipairs(steps) do
    index = i
    program.each_ref(step, note)
  end
  table.sort(in_handlers, function(a, b)
    return a.id < b.id
  end)
  return last_use, in_handlers
end

---@param ref vkchurn.Ref
---@return string word that its variable is named after
function names.word(ref)
  local word = ref.name and ref.name:sub(1, 32):lower():gsub("[^%w]+", "_"):match "^_*(%a.-)_*$"
  if not word then return TYPE_WORDS[ref.type] or ref.type end
  return literal.is_name(word) and not _G[word] and word or word .. "_"
end

---@return fun(ref: vkchurn.Ref): string new_name which never gives a name twice
local function name_generator()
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

---A long program is written in parts, which can share no locals. It reuses the variables of all that has no name, so
---that its replay holds about as many objects as the script did.
---@param steps vkchurn.Step[]
---@param is_long boolean
---@return vkchurn.Names
function names.choose(steps, is_long)
  local last_use, in_handlers = find_uses(steps)
  local of, declares, count, new_name = {}, {}, 0, name_generator()
  local spare = {} ---@type table<string, string[]> by type, the variables that no later step reads
  local last_used_in = {} ---@type table<integer, vkchurn.Ref[]> by step, of the refs whose variables are reused

  for i, step in ipairs(steps) do
    local ref = step.result
    if ref and last_use[ref] then
      if (SHORT_LIVED[ref.type] or is_long and not ref.name) and last_use[ref] < math.maxinteger then
        of[ref] = spare[ref.type] and table.remove(spare[ref.type])
        tables.add_to(last_used_in, last_use[ref], ref)
      end
      if not of[ref] then
        of[ref], declares[ref], count = new_name(ref), true, count + 1
      end
    end
    for _, used in ipairs(last_used_in[i] or NONE) do
      tables.add_to(spare, used.type, of[used])
    end
    last_used_in[i] = nil
  end

  -- A handler may be written before the step that makes what it uses, so those variables are declared first.
  local declared_first = {}
  for i, ref in ipairs(in_handlers) do
    if not of[ref] then
      of[ref], count = new_name(ref), count + 1
    end
    declared_first[i], declares[ref] = of[ref], nil
  end
  if count <= MAX_LOCALS and not is_long then
    local preamble = declared_first[1] and "local " .. table.concat(declared_first, ", ")
    return { of = of, declares = declares, preamble = preamble }
  end
  for ref, name in pairs(of) do
    of[ref] = "o." .. name
  end
  return { of = of, declares = {}, preamble = "local o = {}" }
end

return names
