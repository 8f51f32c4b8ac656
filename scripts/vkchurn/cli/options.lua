-- Options that several subcommands share, and converters for argparse.
local status = require "vkchurn.base.status"
local tables = require "vkchurn.base.tables"

local options = {}

-- Cases are numbered by 64-bit integers, and this limit on seeds leaves room for the other axes.
local MAX_SEEDS = 1000000000000

---@param text string?
---@return integer?
local function whole_number(text)
  local number = text and text:find "^%d+$" and tonumber(text)
  return math.type(number) == "integer" and math.tointeger(number) or nil
end

---A converter for argparse.
---@param expected string what the text must be
---@param read fun(text: string): any gives nil or false for a wrong text
---@return fun(text: string): any, string
function options.converter(expected, read)
  return function(text)
    return read(text) or nil, ("expected %s, not '%s'"):format(expected, text)
  end
end

---Wraps a converter, so that its message names the option.
---@param option string
---@param convert fun(text: string): any, string?
function options.named(option, convert)
  return function(text)
    local value, problem = convert(text)
    return value, problem and option .. ": " .. problem
  end
end

---Adds an option that takes a value.
---@param command any
---@param usage string its names, and then what --help calls the value
---@param description string
---@param convert (fun(text: string): any, string?)?
---@return any option
function options.add(command, usage, description, convert)
  local names, argname = usage:match "^(.*) (%S+)$"
  local option = command:option(names, description):argname(argname)
  return convert and option:convert(options.named(names:match "%-%-%S+", convert)) or option
end

options.count = options.converter("a whole number from 1 up", function(text)
  return (whole_number(text) or 0) >= 1 and whole_number(text)
end)

options.seconds = options.converter("a number of seconds above 0", function(text)
  return (tonumber(text) or 0) > 0 and tonumber(text)
end)

options.size = options.converter("a size such as 512MiB or 2GiB", function(text)
  local bytes = whole_number(text) or require("vkchurn.base.format").parse_bytes(text)
  return bytes and bytes >= 1 and bytes < 2 ^ 62 and math.floor(bytes)
end)

options.percent = options.converter("a percentage such as 5%", function(text)
  local percent = tonumber(text:match "^([%d.]+) ?%%$" or text:match "^0$")
  return percent and percent / 100
end)

options.seed = options.converter("a whole number from 0 to 2^63 - 1", whole_number)

options.seeds = options.converter("FIRST..LAST with at most 10^12 seeds, such as 1..100", function(text)
  local from, to = text:match "^(.-)%.%.(.*)$"
  local first, last = whole_number(from), whole_number(to)
  return first and last and first <= last and last - first < MAX_SEEDS and { first, last }
end)

options.shard = options.converter("I/N with I from 1 to N, such as 2/4", function(text)
  local part, parts = text:match "^(.-)/(.*)$"
  local shard, shards = whole_number(part) or 0, whole_number(parts) or 0
  return 1 <= shard and shard <= shards and shards <= MAX_SEEDS and { shard, shards }
end)

---The distinct values of an option that may be repeated, and whose arguments may be lists with commas.
---@param values string[]?
---@return string[]?
local function words_of(values)
  if not values or #values == 0 then return nil end
  local words = {}
  for word in (table.concat(values, ",") .. ","):gmatch "%s*(.-)%s*," do
    words[#words + 1] = word
  end
  return tables.distinct(words)
end

---A wrong profile is wrong usage, so it is found here and not by each scenario.
---@param names string[]?
---@return string[]?
local function profiles_of(names)
  if not names then return nil end
  local profile, expanded = require "vkchurn.profile", {}
  for i, name in ipairs(names) do
    expanded[i] = name == "all" and table.concat(profile.names, ",") or name
    if name ~= "all" then profile.resolve(name) end
  end
  return words_of(expanded)
end

---@param names string[]?
---@return string[]?
local function allocators_of(names)
  for _, name in ipairs(names or {}) do
    require("vkchurn.allocator").check(name)
  end
  return names
end

---How a `repeat:` line names the command: without its folder, if that is on the PATH.
---@param program string?
---@return string?
local function program_name(program)
  local folder, name = (program or ""):match "^(.*)/([^/]+)$"
  local on_path = folder and (":" .. (os.getenv "PATH" or "") .. ":"):find(":" .. folder .. ":", 1, true)
  return on_path and name or program
end

---@param command any
function options.device(command)
  options.add(command, "--device NAME", "The Vulkan device: its index, or a part of its name.")
  command:flag("--validate", "Run under Khronos's validation layer, and fail on what it reports.")
  local bound = "The most host memory that devices may take (default: half of what is available)."
  options.add(command, "--max-memory SIZE", bound, options.size)
end

---@param command any
function options.jobs(command)
  options.add(command, "--jobs -j N", "Workers (default: the cores, up to 8).", options.count)
end

---@param command any
function options.profile(command)
  options.add(command, "--profile A,B", "Profiles, by name or file, or 'all'."):count "*"
end

---@param command any
---@param default string
function options.timeout(command, default)
  options.add(
    command,
    "--timeout S",
    ("Seconds for each run (default: %s)."):format(default),
    options.seconds
  )
end

---@param command any
function options.selection(command)
  options.add(command, "--filter TEXT", "Only scenarios whose name contains this text."):overwrite(false)
  options.add(command, "--nth N", "Only the Nth scenario of a file.", options.count)
  options.profile(command)
  options.add(command, "--allocator A,B", "Allocators to test (default: builtin)."):count "*"
  options.add(command, "--set NAME=A,B", "Values for churn.param, or for block_size."):count "*"
  options.add(command, "--seed N", "The seed (default: 1).", options.seed)
  options
    .add(command, "--sanitize A,B", "Run allocators under these sanitizers: address, undefined.")
    :count "*"
  options.timeout(command, "60")
end

---@param args table
---@param paths string[]
---@return vkchurn.Settings
function options.settings(args, paths)
  status.need(not (args.seed and args.seeds), "give --seed or --seeds, not both")
  local sanitize = words_of(args.sanitize)
  if sanitize then
    require("vkchurn.allocator.sanitizers").enable(sanitize, require("vkchurn.allocator.vma").find_asan)
  end
  return {
    paths = paths,
    filter = args.filter,
    nth = args.nth,
    tags = words_of(args.tags),
    skip_tags = words_of(args.skip_tags),
    profiles = profiles_of(words_of(args.profile)),
    allocators = allocators_of(words_of(args.allocator)),
    sweeps = args.set and #args.set > 0 and require("vkchurn.cli.sweeps").parse(args.set) or nil,
    seeds = args.seeds or args.seed and { args.seed, args.seed },
    shard = args.shard,
    jobs = args.jobs,
    timeout = args.timeout,
    timeout_given = args.timeout ~= nil,
    max_memory = args.max_memory,
    fail_fast = args.fail_fast,
    defaults = { device = args.device, validate = args.validate },
    program = program_name(args.program),
    words = args.words,
  }
end

return options
