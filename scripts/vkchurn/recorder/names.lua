-- Chooses the variables of a program that is short enough to be written in one piece.
local literal = require "vkchurn.base.literal"
local program = require "vkchurn.recorder.program"

-- Lua allows 200 locals in a function. Past this many, objects are fields of the table `o`.
local MAX_LOCALS = 150

-- What a variable is called if its object has no name, where the name of the type would not do.
local TYPE_WORDS = { commands = "cmd", device = "other" }

local names = {}

---Scripts use values of these types only briefly. Their variables are reused, so that Lua can collect the old values.
names.SHORT_LIVED = { commands = true, result = true, mapping = true, fence = true }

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

---@param steps vkchurn.Step[]
---@return vkchurn.Names
function names.choose(steps)
  local last_use, in_handlers = find_uses(steps)
  local of, declares, count, new_name = {}, {}, 0, name_generator()
  local short_lived = {} ---@type table<string, vkchurn.Ref[]> by type, oldest first

  for i, step in ipairs(steps) do
    local ref = step.result
    if ref and last_use[ref] then
      local reuses = names.SHORT_LIVED[ref.type] and last_use[ref] < math.maxinteger
      local earlier = reuses and short_lived[ref.type] or {}
      if earlier[1] and last_use[earlier[1]] < i then
        of[ref] = of[table.remove(earlier, 1)]
      else
        of[ref], declares[ref], count = new_name(ref), true, count + 1
      end
      if reuses and #earlier < MAX_LOCALS then
        short_lived[ref.type], earlier[#earlier + 1] = earlier, ref
      end
    end
  end

  -- A handler may be written before the step that makes what it uses, so those variables are declared first.
  local declared_first = {}
  for i, ref in ipairs(in_handlers) do
    if not of[ref] then
      of[ref], count = new_name(ref), count + 1
    end
    declared_first[i], declares[ref] = of[ref], nil
  end
  if count <= MAX_LOCALS then
    local preamble = declared_first[1] and "local " .. table.concat(declared_first, ", ")
    return { of = of, declares = declares, preamble = preamble }
  end
  for ref, name in pairs(of) do
    of[ref] = "o." .. name
  end
  return { of = of, declares = {}, preamble = "local o = {}" }
end

return names
