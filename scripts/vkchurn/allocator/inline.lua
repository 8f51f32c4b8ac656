-- Copies an allocator that a scenario defines itself into a chunk of its own, so that a recording can hold it.
local literal = require "vkchurn.base.literal"

---Lua tells only the first and last line of a function. Its source is the one `function ... end` within those lines
---that compiles.
---@param call function
---@return string? text nil if there is no file, or if several functions have those same lines
local function text_of(call)
  local info, lines = debug.getinfo(call, "S"), {}
  local file <close> = info.source:find "^@" and io.open(info.source:sub(2), "rb") or nil
  for line in ((file and file:read "a" or "") .. "\n"):gmatch "(.-)\r?\n" do
    lines[#lines + 1] = line
  end
  if not lines[info.lastlinedefined] or info.linedefined < 1 then return nil end
  local span, found = table.concat(lines, "\n", info.linedefined, info.lastlinedefined), {}
  local last_line = lines[info.lastlinedefined]
  for parameters_at in lines[info.linedefined]:gmatch "%f[%w_]function%s*[%w_.]*%s*()%(" do
    for after in last_line:gmatch "%f[%w_]end%f[^%w_]()" do
      local text = "function" .. span:sub(parameters_at, #span - #last_line + after - 1)
      found[#found + 1] = load(("return (%s\n)"):format(text)) and text or nil
    end
  end
  return #found == 1 and found[1] or nil
end

---@param value any
---@return string? name
local function module_name(value)
  for name, module in pairs(package.loaded) do
    if module == value and type(value) == "table" then return name end
  end
end

---The chunk gets each variable that the allocator uses, if that holds a constant, a module or another such function.
---A table may be changed by the script, which a replay would not repeat.
---@param open function
---@return string? chunk that returns the function; nil if it cannot stand alone
return function(open)
  local names, assignments, variable_named = {}, {}, {}

  ---@return string? expression
  local function expression_for(value)
    local kind, module = type(value), module_name(value)
    if module then return "require " .. literal.string(module) end
    if kind == "table" or kind == "userdata" or kind == "thread" then return nil end
    if kind ~= "function" then return ("%q"):format(value) end
    for index = 1, debug.getinfo(value, "u").nups do
      local name, held = debug.getupvalue(value, index)
      local variable = debug.upvalueid(value, index)
      if name ~= "_ENV" and variable_named[name] ~= variable then
        if variable_named[name] then return nil end
        names[#names + 1], variable_named[name] = name, variable
        local expression = expression_for(held)
        if not expression then return nil end
        assignments[#assignments + 1] = ("%s = %s\n"):format(name, expression)
      end
    end
    return text_of(value)
  end

  local text = expression_for(open)
  local declaration = names[1] and ("local %s\n"):format(table.concat(names, ", ")) or ""
  return text and ("%s%sreturn %s\n"):format(declaration, table.concat(assignments), text)
end
