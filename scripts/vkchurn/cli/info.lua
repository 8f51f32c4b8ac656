-- vkchurn info: the devices, their memory, where each residency lands, and the profiles.
local options = require "vkchurn.cli.options"
local status = require "vkchurn.base.status"

local RESIDENCIES = { "gpu", "upload", "gpu_upload", "readback" }

---Prints a title, then rows with their columns lined up.
---@param title string
---@param rows any[][]
local function section(title, rows)
  status.say(title)
  for _, line in ipairs(require("vkchurn.base.format").columns(rows)) do
    status.say("  " .. line)
  end
  status.say()
end

---@param info table
local function show_devices(info)
  local devices, queues = {}, {}
  for i, device in ipairs(require("vkchurn.core").devices()) do
    local state = device.index == info.index and "in use" or device.lacking and "unusable: " .. device.lacking
    devices[i] = { device.index, device.name, device.type, "Vulkan " .. device.api_version, state or "" }
  end
  section("Devices", devices)
  section("Driver", { { info.driver } })

  local first_on = {}
  for i, name in ipairs { "graphics", "compute", "transfer" } do
    local place = ("family %d, queue %d"):format(info.queues[name].family, info.queues[name].index)
    queues[i] = { name, place, first_on[place] and "shared with " .. first_on[place] or "" }
    first_on[place] = first_on[place] or name
  end
  section("Queues", queues)
end

---@param dev vkchurn.Device
---@param title string
local function show_memory(dev, title)
  local memory = dev:info().profile
  local bytes, rows = require("vkchurn.base.format").bytes, {}
  for i, heap in ipairs(dev:stats().memory_heaps) do
    local named = heap.roles[1] and ": " .. table.concat(heap.roles, ", ") or ""
    rows[#rows + 1] =
      { "heap " .. i - 1, bytes(heap.size) .. (heap.device_local and ", device-local" or ", host") .. named }
    for index, memory_type in ipairs(memory.types) do
      local flags = #memory_type.flags > 0 and table.concat(memory_type.flags, " ") or "no flags"
      if memory_type.heap == i - 1 then rows[#rows + 1] = { "  type " .. index - 1, flags } end
    end
  end
  section(title, rows)
  section("Limits", {
    { "granularity", bytes(memory.granularity) },
    { "atom", bytes(memory.atom) },
    { "max_allocations", memory.max_allocations },
    { "max_allocation_size", bytes(memory.max_allocation_size) },
  })
end

---@param info table
---@param title string
local function show_residencies(info, title)
  local bytes, rows = require("vkchurn.base.format").bytes, {}
  for i, name in ipairs(RESIDENCIES) do
    local place = info.residencies[name]
    rows[i] = { name, "none" }
    if place then
      local heap, flags = info.profile.heaps[place.memory_heap + 1], table.concat(place.flags, " ")
      local fell_back = name == "gpu_upload" and not flags:find "device_local"
      local where = ("heap %d (%s)"):format(place.memory_heap, bytes(heap.size))
      rows[i] =
        { name, "type " .. place.memory_type, where, flags .. (fell_back and " (no BAR: as upload)" or "") }
    end
  end
  section(title, rows)
end

---@param dev vkchurn.Device
local function show_bandwidths(dev)
  local function rate(bytes_a_second)
    return bytes_a_second and ("%.2f GB/s"):format(bytes_a_second / 1e9) or "not mapped"
  end
  local rows = { { "", "CPU write", "CPU read", "GPU read" } }
  for _, name in ipairs(RESIDENCIES) do
    local measured = dev:measure(name)
    local mapped = name ~= "gpu" and measured or {}
    rows[#rows + 1] = { name, rate(mapped.cpu_write), rate(mapped.cpu_read), rate(measured.gpu_read) }
  end
  section("Bandwidth, measured on the device itself", rows)
end

local function show_profiles()
  local profile, rows = require "vkchurn.profile", {}
  for i, name in ipairs(profile.names) do
    rows[i] = { name, profile.describe(name) }
  end
  section("Profiles, for --profile", rows)
end

---@param args table
---@return integer
local function run(args)
  local churn, profile = require "vkchurn", require "vkchurn.profile"
  local wanted = profile.resolve(args.profile)
  local real <close> = churn.open { device = args.device, validate = args.validate }
  local overlaid <close> = wanted
    and churn.open { device = args.device, validate = args.validate, profile = wanted }
  local info = (overlaid or real):info()

  if args.as_profile then
    local description = wanted and profile.describe(args.profile) or info.name
    status.write(require "vkchurn.profile.text"(info.profile, description))
    return status.passed
  end
  show_devices(info)
  show_memory(overlaid or real, wanted and "Memory under the profile " .. args.profile or "Memory")
  if wanted then show_residencies(info, "Residencies under the profile") end
  show_residencies(real:info(), wanted and "Residencies on the device itself" or "Residencies")
  if args.measure then show_bandwidths(real) end
  show_profiles()
  return status.passed
end

---@type vkchurn.Subcommand
return {
  summary = "Show the devices, their memory, and where each residency lands.",
  examples = {
    "vkchurn info --measure",
    "vkchurn info --profile steam-deck",
    "vkchurn info --as-profile > my-card.lua",
  },
  configure = function(command)
    options.device(command)
    options.add(command, "--profile NAME", "Show this profile's memory, by name or file.")
    command:mutex(
      command:flag("--measure", "Add CPU write, CPU read and GPU read bandwidth for each residency."),
      command:flag("--as-profile", "Print only the memory, as a profile file.")
    )
  end,
  run = run,
}
