-- The text of docs/api.md.
local definitions = require "tests.api.definitions"

local INTRODUCTION = [[
# The Lua API

<!-- `make api` writes this page from scripts/vkchurn/definitions/. Edit those. -->

Sizes and offsets are bytes, and a float with an integer value is accepted. Byte offsets, mips and layers count from 0,
as in Vulkan; lists, records and frames count from 1, as in Lua. Contents are Lua strings. An unknown key is an error
that lists the valid ones. An extra argument is an error too, unless it is `nil`. `?` marks what may be left out
or absent.]]

local paragraphs = { INTRODUCTION }

local function add(paragraph)
  paragraphs[#paragraphs + 1] = paragraph ~= "" and paragraph or nil
end

local function short(name)
  return (name:gsub("^vkchurn%.", ""))
end

local function link(title)
  return ("[%s](#%s)"):format(title, (title:lower():gsub(" ", "-")))
end

local function show_type(kind)
  local escaped = kind:gsub("[|<]", "\\%0"):gsub("%[", "\\[")
  return (
    escaped:gsub("vkchurn%.%w+", function(name)
      return link(short(assert(definitions.types[name], name .. " is not defined").name))
    end)
  )
end

local function member_name(member)
  return ("`%s%s`"):format(member.name, member.optional and "?" or "")
end

local function add_fields(fields)
  local rows = { "| Field | Type | |", "|---|---|---|" }
  for _, field in ipairs(fields) do
    rows[#rows + 1] = ("| %s | %s | %s |"):format(member_name(field), show_type(field.type), field.text)
  end
  add(#fields > 0 and table.concat(rows, "\n") or "")
end

local function add_function(described)
  local items = {}
  local function item(label, member)
    local remark = member.text ~= "" and " — " .. member.text or ""
    items[#items + 1] = ("- %s %s%s"):format(label, show_type(member.type), remark)
  end
  for _, parameter in ipairs(described.parameters) do
    item(member_name(parameter) .. ":", parameter)
  end
  for _, returned in ipairs(described.returns) do
    item(returned.name and ("returns `%s`:"):format(returned.name) or "returns", returned)
  end
  add(("#### `%s`"):format(described.call))
  add(described.text)
  add(table.concat(items, "\n"))
end

local function add_type(declared)
  add("### " .. short(declared.name))
  add(declared.values and 'One of `"' .. table.concat(declared.values, '"`, `"') .. '"`.' or "")
  add(declared.text)
  add(declared.parent and ("It has all that %s has."):format(show_type(declared.parent)) or "")
  add_fields(declared.fields or {})
  for _, described in ipairs(declared.functions or {}) do
    add_function(described)
  end
end

local contents = {}
for i, section in ipairs(definitions.sections) do
  contents[i] = link(section.title)
end
add(table.concat(contents, " · "))
for _, section in ipairs(definitions.sections) do
  add("## " .. section.title)
  for _, declared in ipairs(section.types) do
    add_type(declared)
  end
end
return table.concat(paragraphs, "\n\n") .. "\n"
