-- vkchurn import
local options = require "vkchurn.cli.options"
local status = require "vkchurn.base.status"

local SHIFTS = { [""] = 0, k = 10, m = 20, g = 30, t = 40 }

local size_of = options.converter("a size from 1 byte to 256 TiB, such as 65536 or 40MiB", function(text)
  local number, unit = text:lower():match "^([%d.]+) ?([kmgt]?)i?b?$"
  local size = tonumber(number or "") and math.ceil(tonumber(number) * 2.0 ^ SHIFTS[unit])
  return size and size >= 1 and size <= 1 << 48 and size
end)

local frame_of = options.converter("a whole number from 1, peak or end", function(text)
  return (text == "peak" or text == "end") and text or options.count(text)
end)

local function configure(command)
  command:argument("dump", "A JSON dump from VMA or D3D12MA, or a GFXReconstruct capture as JSON Lines.")
  options.add(
    command,
    "-o --output OUT.lua",
    "Write the scenario. Without it, only the diagnosis is printed."
  )
  options.add(command, "--request SIZE", "Say whether this size fits, or how to make room.", size_of)
  command
    :option("--residency", "Of the request.", "gpu")
    :argname("NAME")
    :choices { "gpu", "upload", "gpu_upload", "readback" }
  options.add(
    command,
    "--frame N|peak|end",
    "Show a capture at its Nth present, its peak or its end.",
    frame_of
  )
  options.add(
    command,
    "--profile NAME",
    "The GPU, if the capture does not say. Else, also replay the requests on it."
  )
  options.add(command, "--allocator A,B", "Also replay the requests, and defragment, with each of these.")
  options.add(command, "--report FILE.html", "Draw the layout before and after each strategy.")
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
  if args.output then output.check(args.output, inputs) end
  if args.report then output.check(args.report, inputs) end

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
    report_title = args.report and args.dump:match "[^/]*$",
  })
  io.write("\n", text)
  if args.output then
    local out <close> = output.open(args.output, inputs)
    require "vkchurn.recorder.imported"(out, layout, args.dump)
    out:commit()
    io.write("\nWrote ", args.output, "\n")
  end
  if html then
    output.write(args.report, html, { args.dump, args.output })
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
