-- The LuaLS definitions, parsed: { sections = { { title, types } }, types = { [name] = type } }.
-- A type is { name, text, parent, fields, functions } or, for an alias, { name, text, values }.
local command = require "tests.support.command"

local FOLDER = command.root .. "/scripts/vkchurn/definitions/"

-- In the order of the reference.
local FILES = {
  "vkchurn",
  "device",
  "descriptions",
  "objects",
  "commands",
  "jobs",
  "rings",
  "reports",
  "allocators",
  "applications",
  "workloads",
}

local definitions = { sections = {}, types = {}, files = FILES, folder = FOLDER }

local function split_remark(text)
  local before, remark = text:match "^(.-) # (.*)$"
  return before or text, remark or ""
end

local function parse_member(text)
  local declaration, remark = split_remark(text)
  local name, optional, kind = declaration:match "^([%w_]+)(%??) (.*)$"
  return { name = assert(name, text), optional = optional == "?", type = kind, text = remark }
end

local function parse_return(text)
  local declaration, remark = split_remark(text)
  local kind, name = declaration:match "^(%S+) ([%w_]+)$"
  return { type = kind or declaration, name = name, text = remark }
end

local function parse(source)
  local current, comment
  local function reset()
    comment = { lines = {}, parameters = {}, returns = {} }
  end
  local function declare(declared)
    declared.text = table.concat(comment.lines, " ")
    current, definitions.types[declared.name] = declared, declared
    table.insert(definitions.sections[#definitions.sections].types, declared)
  end

  reset()
  for line in source:gmatch "([^\n]*)\n" do
    local tag, rest = line:match "^%-%-%-@(%a+) ?(.*)$"
    if line:find "^%-%- ## " then
      table.insert(definitions.sections, { title = line:sub(7), types = {} })
    elseif tag == "class" then
      declare { name = rest:match "^[%w.]+", parent = rest:match ": (.*)$", fields = {}, functions = {} }
    elseif tag == "alias" then
      declare { name = rest:match "^%S+", values = {} }
      for value in rest:gmatch '"(.-)"' do
        table.insert(current.values, value)
      end
    elseif tag == "field" then
      table.insert(current.fields, parse_member(rest))
    elseif tag == "param" and not rest:find "^self " then
      table.insert(comment.parameters, parse_member(rest))
    elseif tag == "return" then
      table.insert(comment.returns, parse_return(rest))
    elseif line:find "^function " then
      comment.call, comment.name = line:match "^function (.-[.:]([%w_]+)%(.*%)) end$"
      comment.text = table.concat(comment.lines, " ")
      table.insert(current.functions, comment)
    elseif not tag and line:find "^%-%-%-" then
      table.insert(comment.lines, line:sub(4))
    elseif line == "" then
      reset()
    end
  end
end

-- A class's "fields" or "functions" by name, with those that it inherits.
function definitions.members(name, which)
  local class = assert(definitions.types[name], name)
  local members = class.parent and definitions.members(class.parent, which) or {}
  for _, member in ipairs(class[which]) do
    members[member.name] = member
  end
  return members
end

for _, name in ipairs(FILES) do
  parse(command.read(FOLDER .. name .. ".lua"))
end
return definitions
