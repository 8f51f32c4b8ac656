---@meta

-- What sweeps add to the classes of vkchurn.lua.

---@class vkchurn
local churn = {}

---The value that `--set NAME=A,B` gives this run, or else the default. `8MiB` and `0.5` arrive as numbers, and `true`
---and `false` as booleans.
---@generic T
---@param name string
---@param default? T
---@return T
function churn.param(name, default) end

---Adds a number to the scenario's result, for `--table`, `--csv`, `--json` and `--baseline`. Lower is better.
---@param name string
---@param value number
function churn.metric(name, value) end

---@class vkchurn.DeviceOptions
---@field allocator? string # what decides where memory goes; default `"builtin"`
---@field allocator_options? table # reaches the allocator as it is

---@class vkchurn.ScenarioOptions
---@field default_profile? string|vkchurn.Profile # the `profile`, unless `--profile` gives one
