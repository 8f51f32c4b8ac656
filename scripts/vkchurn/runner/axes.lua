-- The axes of a run: the options that repeat each scenario with several values. Whatever names, filters, reports or
-- repeats a case goes through this list, so it treats profiles, allocators, parameters and seeds alike.
local axes = {}

---One `--set NAME=A,B`.
---@class vkchurn.Sweep
---@field name string
---@field values vkchurn.ParamValue[]
---@field texts string[] the values as they were typed

---@alias vkchurn.ParamValue number|string|boolean

---@class vkchurn.Axis
---@field name string the scenario option that it sets, or the parameter's name
---@field is_param boolean? it comes from `--set`
---@field option string how the command line asked for it, for messages
---@field count integer
---@field at fun(position: integer): vkchurn.Choice counts from 1

---One value of one axis.
---@class vkchurn.Choice
---@field name string
---@field is_param boolean?
---@field value vkchurn.ParamValue
---@field text string? a parameter's value, as it was typed
---@field label string its part of the case's name
---@field words (string|integer)[] the arguments that select it

---@param name "profile"|"allocator"
---@param values string[]
---@return vkchurn.Axis
local function list_axis(name, values)
  local function at(position)
    local value = values[position]
    return { name = name, value = value, label = value, words = { "--" .. name, value } }
  end
  return { name = name, option = "--" .. name, count = #values, at = at }
end

---@param sweep vkchurn.Sweep
---@return vkchurn.Axis
function axes.of_sweep(sweep)
  local function at(position)
    local value, text = sweep.values[position], sweep.texts[position]
    local label = sweep.name .. "=" .. text
    return {
      name = sweep.name,
      is_param = true,
      value = value,
      text = text,
      label = label,
      words = { "--set", label },
    }
  end
  return {
    name = sweep.name,
    is_param = true,
    option = "--set " .. sweep.name,
    count = #sweep.values,
    at = at,
  }
end

---@param first integer
---@param last integer
---@return vkchurn.Axis
local function seed_axis(first, last)
  local function at(position)
    local seed = first + (position - 1)
    return { name = "seed", value = seed, label = "seed " .. seed, words = { "--seed", seed } }
  end
  return { name = "seed", option = first == last and "--seed" or "--seeds", count = last - first + 1, at = at }
end

---The axes that the command line asks for. The last one changes fastest.
---@param settings vkchurn.Settings
---@return vkchurn.Axis[]
function axes.of_run(settings)
  local list = {}
  list[#list + 1] = settings.profiles and list_axis("profile", settings.profiles)
  list[#list + 1] = settings.allocators and list_axis("allocator", settings.allocators)
  for _, sweep in ipairs(settings.sweeps or {}) do
    list[#list + 1] = axes.of_sweep(sweep)
  end
  list[#list + 1] = settings.seeds and seed_axis(settings.seeds[1], settings.seeds[2])
  return list
end

---Whether the scenario's own options set what the axis would. It then runs once along that axis.
---@param axis vkchurn.Axis
---@param entry vkchurn.Entry
---@return boolean
function axes.is_overridden(axis, entry)
  if not axis.is_param then return entry[axis.name] ~= nil end
  return not (entry.pinned and entry.pinned[axis.name]) and (entry.own_params or {})[axis.name] == true
end

---The axes along which one scenario is repeated.
---@param all vkchurn.Axis[]
---@param entry vkchurn.Entry
---@return vkchurn.Axis[]
function axes.of_entry(all, entry)
  local own = {}
  for _, axis in ipairs(all) do
    local pinned = axis.is_param and entry.pinned and entry.pinned[axis.name]
    if pinned then
      local function at()
        return pinned
      end
      own[#own + 1] = { name = axis.name, is_param = true, option = axis.option, count = 1, at = at }
    elseif entry.index and not axes.is_overridden(axis, entry) then
      own[#own + 1] = axis
    end
  end
  return own
end

---One line for each axis that some scenarios override.
---@param all vkchurn.Axis[]
---@param entries vkchurn.Entry[]
---@return string[]
function axes.override_notes(all, entries)
  local notes = {}
  for _, axis in ipairs(all) do
    local count, first, counted = 0, nil, {}
    for _, entry in ipairs(entries) do
      local identity = axes.is_overridden(axis, entry) and entry.index .. ":" .. entry.file
      if identity and not counted[identity] then
        count, first, counted[identity] = count + 1, first or entry, true
      end
    end
    if first then
      local example = ("%s: %s"):format(first.file, first.name)
      local subject = count == 1 and ("1 scenario, which sets its own %s (%s)"):format(axis.name, example)
        or ("%d scenarios, which set their own %s (such as %s)"):format(count, axis.name, example)
      notes[#notes + 1] = ("note: %s does not apply to %s"):format(axis.option, subject)
    end
  end
  return notes
end

return axes
