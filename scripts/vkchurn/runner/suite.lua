-- Loads a scenario file into this Lua state, the same way every time.
local execute = require "vkchurn.runner.execute"
local fault = require "vkchurn.fault"
local scenario = require "vkchurn.scenario"

local suite = {}

local lua_pairs = pairs

local function key_before(a, b)
  if type(a) ~= type(b) then return type(a) < type(b) end
  return (type(a) == "string" or type(a) == "number") and a < b
end

---Lua's order of string keys changes from state to state. A file that declares its scenarios from such a
---table must still list them in one order, in every worker and on every machine of a sharded run.
local function sorted_pairs(subject)
  local step, state, first = lua_pairs(subject)
  if step ~= next then return step, state, first end
  local keys, position = {}, 0
  for key in step, state, first do
    keys[#keys + 1] = key
  end
  table.sort(keys, key_before)
  return function()
    repeat
      position = position + 1
    until keys[position] == nil or state[keys[position]] ~= nil
    return keys[position], state[keys[position]]
  end
end

local function refuse_nested()
  fault.raise("invalid_state", "churn.scenario: a scenario cannot be declared inside another")
end

---Runs the file's top level, and hands `receive` the arguments of each churn.scenario call.
---@param chunk function?
---@param problem string? why there is no chunk
---@param path string
---@param receive fun(name: any, options: any, body: any)
---@return vkchurn.Outcome
function suite.load(chunk, problem, path, receive)
  if not chunk then
    local failure = { code = "load", message = problem, file = path }
    return { status = "failed", failure = require("vkchurn.runner.failure").locate(failure, { path }) }
  end
  local outcome = { status = "passed" }
  math.randomseed(0)
  scenario.receive, _G.pairs = receive, sorted_pairs
  execute.attempt(outcome, chunk)
  scenario.receive = refuse_nested
  if rawget(_G, "pairs") == sorted_pairs then _G.pairs = lua_pairs end
  return outcome
end

return suite
