-- Options that several subcommands share, and converters for argparse.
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

---@param text string
---@return integer?
---@return string?
function options.count(text)
  local count = whole_number(text)
  if count and count >= 1 then return count end
  return nil, ("expected a whole number from 1 up, not '%s'"):format(text)
end

---@param text string
---@return number?
---@return string?
function options.seconds(text)
  local seconds = tonumber(text)
  if seconds and seconds > 0 then return seconds end
  return nil, ("expected a number of seconds above 0, not '%s'"):format(text)
end

---@param text string
---@return integer? bytes
---@return string?
function options.size(text)
  local bytes = whole_number(text) or require("vkchurn.base.format").parse_bytes(text)
  if bytes and bytes >= 1 and bytes < 2 ^ 62 then return math.floor(bytes) end
  return nil, ("expected a size such as 512MiB or 2GiB, not '%s'"):format(text)
end

---@param text string
---@return number? fraction
---@return string?
function options.percent(text)
  local percent = tonumber(text:match "^([%d.]+) ?%%$" or text:match "^0$")
  if percent then return percent / 100 end
  return nil, ("expected a percentage such as 5%%, not '%s'"):format(text)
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

---@param text string
---@return integer?
---@return string?
function options.seed(text)
  return whole_number(text), ("--seed takes a whole number from 0 to 2^63 - 1, not '%s'"):format(text)
end

---@param text string
---@return integer[]?
---@return string?
function options.seeds(text)
  local from, to = text:match "^(.-)%.%.(.*)$"
  local first, last = whole_number(from), whole_number(to)
  if not first or not last or first > last then
    return nil, ("--seeds takes FIRST..LAST, such as 1..100, not '%s'"):format(text)
  end
  if last - first >= MAX_SEEDS then return nil, "--seeds takes at most 10^12 seeds" end
  return { first, last }
end

---@param text string
---@return integer[]?
---@return string?
function options.shard(text)
  local part, parts = text:match "^(.-)/(.*)$"
  local shard, shards = whole_number(part) or 0, whole_number(parts) or 0
  if 1 <= shard and shard <= shards and shards <= MAX_SEEDS then return { shard, shards } end
  return nil, ("--shard takes I/N with I from 1 to N, such as 2/4, not '%s'"):format(text)
end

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
  command:option("--device", "The Vulkan device: its index, or a part of its name."):argname "NAME"
  command:flag("--validate", "Run under Khronos's validation layer, and fail on what it reports.")
  command
    :option(
      "--max-memory",
      "The most host memory that devices may take (default: half of what is available)."
    )
    :argname("SIZE")
    :convert(options.named("--max-memory", options.size))
end

---@param command any
function options.jobs(command)
  command
    :option("--jobs -j", "Workers (default: the cores, up to 8).")
    :argname("N")
    :convert(options.named("--jobs", options.count))
end

---@param command any
function options.profile(command)
  command:option("--profile", "Profiles, by name or file, or 'all'."):argname("A,B"):count "*"
end

---@param command any
---@param default string
function options.timeout(command, default)
  command
    :option("--timeout", ("Seconds for each run (default: %s)."):format(default))
    :argname("S")
    :convert(options.named("--timeout", options.seconds))
end

---@param command any
function options.selection(command)
  command:option("--filter", "Only scenarios whose name contains this text."):argname("TEXT"):overwrite(false)
  command
    :option("--nth", "Only the Nth scenario of a file.")
    :argname("N")
    :convert(options.named("--nth", options.count))
  options.profile(command)
  command:option("--allocator", "Allocators to test (default: builtin)."):argname("A,B"):count "*"
  command:option("--set", "Values for churn.param, or for block_size."):argname("NAME=A,B"):count "*"
  command:option("--seed", "The seed (default: 1)."):argname("N"):convert(options.seed)
  options.timeout(command, "60")
end

---@param args table
---@param paths string[]
---@return vkchurn.Settings
function options.settings(args, paths)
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
