-- vkchurn import
local options = require "vkchurn.cli.options"
local status = require "vkchurn.base.status"

local SHIFTS = { [""] = 0, k = 10, m = 20, g = 30, t = 40 }

---@param text string
---@return integer?
---@return string?
local function size_of(text)
  local number, unit = text:lower():match "^([%d.]+) ?([kmgt]?)i?b?$"
  local size = tonumber(number or "") and math.ceil(tonumber(number) * 2.0 ^ SHIFTS[unit])
  if size and size >= 1 and size <= 1 << 48 then return size end
  return nil, ("--request takes a size from 1 byte to 256 TiB, such as 65536 or 40MiB, not '%s'"):format(text)
end

---@param text string
---@return (integer|string)?
---@return string?
local function frame_of(text)
  if text == "peak" or text == "end" then return text end
  return options.count(text), ("--frame takes a whole number from 1, peak or end, not '%s'"):format(text)
end

local function configure(command)
  command:argument("dump", "A JSON dump from VMA or D3D12MA, or a GFXReconstruct capture as JSON Lines.")
  command
    :option("-o --output", "Write the scenario. Without it, only the diagnosis is printed.")
    :argname "OUT.lua"
  command
    :option("--request", "Say whether this size fits, or how to make room.")
    :argname("SIZE")
    :convert(size_of)
  command
    :option("--residency", "Of the request.", "gpu")
    :argname("NAME")
    :choices { "gpu", "upload", "gpu_upload", "readback" }
  command
    :option("--frame", "Show a capture at its Nth present, its peak or its end.")
    :argname("N|peak|end")
    :convert(frame_of)
  command
    :option("--profile", "The GPU, if the capture does not say. Else, also replay the requests on it.")
    :argname "NAME"
  command:option("--allocator", "Also replay the requests, and defragment, with each of these."):argname "A,B"
  command:option("--report", "Draw the layout before and after each strategy."):argname "FILE.html"
  options.device(command)
end

---@param args table
---@param layout vkchurn.Layout
---@return { allocator: string?, profile: string? }[]
local function replays_of(args, layout)
  local replays, other_profile = {}, not layout.profile_was_given and args.profile or nil
  for allocator in (args.allocator or ""):gmatch "[^,]+" do
    require("vkchurn.allocator").check(allocator)
    replays[#replays + 1] = { allocator = allocator, profile = other_profile }
  end
  if other_profile and not replays[1] then replays[1] = { profile = other_profile } end
  return replays
end

local function run(args)
  local output, inputs = require "vkchurn.base.output", { args.dump }
  status.need(
    not args.report or args.report ~= args.output,
    ("-o and --report both name %s"):format(args.report)
  )
  if args.output then status.need(output.check(args.output, inputs)) end
  if args.report then status.need(output.check(args.report, inputs)) end

  if args.profile then require("vkchurn.profile").resolve(args.profile) end

  local defaults = require("vkchurn.device").defaults
  defaults.device, defaults.validate = args.device, args.validate

  -- Nearly all that an import makes stays live, so collecting would only walk it again and again.
  collectgarbage("incremental", 400)
  local layout = require("vkchurn.import").load(args.dump, { frame = args.frame, profile = args.profile })
  -- The text and its decoded JSON are garbage now, and the diagnosis can use their memory.
  collectgarbage()
  local gpu = layout.gpu and " of " .. require("vkchurn.base.literal").string(layout.gpu) or ""
  io.write(args.dump, " is ", layout.origin, gpu, ".\n")
  for _, note in ipairs(layout.notes) do
    io.write(note, "\n")
  end

  local text, html = require "vkchurn.cli.diagnosis"(layout, {
    request = args.request and { size = args.request, residency = args.residency },
    replays = replays_of(args, layout),
    report_title = args.report and args.dump,
  })
  io.write("\n", text)
  if args.output then
    local out <close> = status.need(output.open(args.output, inputs))
    require "vkchurn.recorder.imported"(out, layout, args.dump)
    status.need(out:commit())
    io.write("\nWrote ", args.output, "\n")
  end
  if html then
    status.need(output.write(args.report, html, { args.dump, args.output }))
    io.write("Wrote ", args.report, "\n")
  end
  return status.passed
end

---@type vkchurn.Subcommand
return {
  summary = "Turn an application's memory dump or capture into a scenario.",
  examples = {
    "vkchurn import vma.json -o level3.lua",
    "vkchurn import vma.json --request 40MiB --report level3.html",
    "vkchurn import capture.jsonl -o capture.lua",
    "vkchurn import capture.jsonl --frame 100 --allocator vma",
  },
  configure = configure,
  run = run,
}
