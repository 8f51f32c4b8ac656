-- Prints a hook for each row of table.lua, whose path is the argument. It reads Vulkan's declarations, preprocessed,
-- from its standard input.
local effects = dofile(arg[1])
local declarations = io.read("a"):gsub("%s+", " ")

local HOOK = [[
static void VKAPI_CALL on_$name($parameters) {
    recording *r = begin_command(commandBuffer, "$shown", CALLER);
    if (r) { $before; }
    ((PFN_$name)(r ? r->device : device_of(commandBuffer))->next_commands[$index])($arguments);
    if (r) { $after; }
}
]]

local names = {}
for name in pairs(effects) do
  names[#names + 1] = name
end
table.sort(names)

local rows = {}
for index, name in ipairs(names) do
  local parameters = assert(declarations:match("%*PFN_" .. name .. "%) ?(%b())"), name):sub(2, -2)
  local arguments = {}
  for argument in (parameters .. ","):gmatch "([%w_]+) ?," do
    arguments[#arguments + 1] = argument
  end
  local effect = type(effects[name]) == "table" and effects[name] or { effects[name] }
  print((HOOK:gsub("%$(%l+)", {
    name = name,
    shown = name:gsub("KHR$", ""),
    parameters = parameters,
    arguments = table.concat(arguments, ", "),
    before = effect[1],
    after = effect[2] or "",
    index = index - 1,
  })))
  rows[index] = ("    HOOK(%s, on_%s),"):format(name, name)
end
print("const hook command_hooks[] = {\n" .. table.concat(rows, "\n") .. "\n    {0},\n};")
