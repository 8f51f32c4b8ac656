-- Every function of the API. They are read from the module, so a new one is fuzzed without being listed anywhere.
local churn = require "vkchurn"
local core = require "vkchurn.core"
local methods = require "vkchurn.device.methods"
local recipes = require "tests.fuzz.api.recipes"
local spoil = require "tests.fuzz.api.spoil"

-- These run a script's own code or a program, or read its files, and have tests of their own.
local LEFT_OUT = {
  ["churn.scenario"] = true,
  ["churn.skip"] = true,
  ["churn.import"] = true,
  ["churn.expect_fault"] = true,
  ["device.launch"] = true,
}

-- What scripts do to objects without calling a method.
local OPERATORS = {
  index = function(object, key)
    return object[key]
  end,
  newindex = function(object, key)
    object[key] = true
  end,
  tostring = function(object)
    return tostring(object)
  end,
  ["<close>"] = function(object)
    local _ <close> = object.retire and object
  end,
}

local function any_key(_, rng)
  return rng:pick(spoil.words)
end

local targets = {}

local function add(type_name, method, call)
  local name = type_name .. "." .. method
  if LEFT_OUT[name] or type(call) ~= "function" then return end
  local operator = OPERATORS[method]
  local recipe = recipes[name]
    or recipes[method]
    or operator and { method == "index" and 0.5 or 0.1, any_key }
    or { 0.5 }
  targets[#targets + 1] = {
    name = name,
    method = methods.describe(type_name, method),
    type = type_name ~= "churn" and type_name or nil,
    call = call,
    operator = operator,
    weight = recipe[1],
    arguments = recipe[2],
  }
end

for type_name, functions in pairs(core.types) do
  for _, group in ipairs { functions, OPERATORS } do
    for method, call in pairs(group) do
      add(type_name, method, call)
    end
  end
end
for name, call in pairs(churn) do
  add("churn", name, call)
end
table.sort(targets, function(a, b)
  return a.name < b.name
end)

return targets
