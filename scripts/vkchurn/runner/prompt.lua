-- `--debug`: a Lua prompt at a failure. It runs in the worker, whose standard streams are then the command's own.
local failure = require "vkchurn.scenario.failure"
local inspect = require "vkchurn.base.inspect"

local prompt = {}

local LEAVE = { cont = true, continue = true, exit = true, quit = true }

---The variables that the script could see where it failed, and behind them those of its callers.
---@param frames vkchurn.Frame[]
---@param extras table<string, any> for names that no variable hides
---@return table
local function make_scope(frames, extras)
  local scope, defined = extras, {}
  for i = #frames, 1, -1 do
    for _, variables in ipairs { failure.upvalues(frames[i]), frames[i].locals } do
      for _, variable in ipairs(variables) do
        scope[variable.name], defined[variable.name] = variable.value, true
      end
    end
  end
  return setmetatable(scope, {
    __index = function(_, name)
      if not defined[name] then return _G[name] end
    end,
  })
end

---Reads an expression, or else statements, which may take several lines.
---@param scope table
---@return function? chunk nil to leave the prompt
local function read_chunk(scope)
  local source = ""
  while true do
    io.stdout:write(source == "" and "debug> " or "debug>> ")
    local line = io.stdin:read "l"
    -- A terminal has shown the line as it was typed. With piped input, showing it keeps the log readable.
    if not line or require("luv").guess_handle(0) ~= "tty" then io.stdout:write(line or "", "\n") end
    if not line or (source == "" and LEAVE[line:match "^%s*(%a+)%s*$"] and scope[line] == nil) then
      return nil
    end
    source = source .. line .. "\n"
    local chunk, problem = load("return " .. source, "=debug", "t", scope)
    if not chunk then
      chunk, problem = load(source, "=debug", "t", scope)
    end
    if chunk then return chunk end
    if not tostring(problem):find "<eof>$" then
      io.stdout:write(tostring(problem), "\n")
      source = ""
    end
  end
end

---@param succeeded boolean
---@param ... any
local function show(succeeded, ...)
  local texts = table.pack(...)
  for i = 1, texts.n do
    texts[i] = succeeded and inspect.value(texts[i], inspect.limits.full) or tostring(texts[i])
  end
  if texts.n > 0 then io.stdout:write(table.concat(texts, "\t"), "\n") end
end

---Returns at the end of the input, or after `cont`.
---@param label string the case's
---@param described vkchurn.Failure
---@param dev vkchurn.Device?
function prompt.open(label, described, dev)
  local text = require "vkchurn.reporters.text"
  local scope =
    make_scope(failure.frames(true), { churn = require "vkchurn", dev = dev, fault = described.fault })
  io.stdout:write("Stopped in ", text.one_line(label), "\n", text.indent("  ", text.cause(described)))
  io.stdout:write "Type Lua to run it here. 'cont' or Ctrl-D goes on.\n"
  -- What is left of piped input belongs to the next failure, which may be in another worker.
  io.stdin:setvbuf "no"
  for chunk in read_chunk, scope do
    show(pcall(chunk))
  end
end

return prompt
