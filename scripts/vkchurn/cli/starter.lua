-- vkchurn init
local status = require "vkchurn.base.status"

local DEFINITIONS = ".vkchurn/definitions"

local SCENARIO = [[
local churn = require "vkchurn"
local workloads = require "vkchurn.workloads"

churn.scenario("defragmenting after a level load keeps every byte", { block_size = 8 * churn.MiB }, function(dev, rng)
  local survivors = workloads.level_loads(dev, rng, { per_level = 200 })
  for seed, buffer in ipairs(survivors) do
    buffer:fill(seed)
  end

  local before = dev:stats().blocks
  local job = dev:defragment():run()
  local after = dev:stats().blocks
  print(("%d moves took %d blocks down to %d"):format(job.moves, before, after))

  assert(after < before, "no block was freed")
  dev:verify()
end)
]]

local SETTINGS = ([[
{
  "runtime.version": "Lua 5.4",
  "workspace.library": ["%s"]
}
]]):format(DEFINITIONS)

---@param path string
local function make_folder(path)
  local uv = require "luv"
  if uv.fs_stat(path) then return end
  make_folder(path:match "^(.+)/" or ".")
  local ok, problem = uv.fs_mkdir(path, tonumber("777", 8))
  if not ok and not uv.fs_stat(path) then status.stop(status.usage, "cannot make a folder: " .. problem) end
end

---Overwrites earlier copies, so that running init again after an upgrade refreshes them.
---@param folder string
local function copy_definitions(folder)
  local uv = require "luv"
  local source = debug.getinfo(1, "S").source:match "^@(.*/)cli/" .. "definitions/"
  make_folder(folder)
  for name in uv.fs_scandir_next, assert(uv.fs_scandir(source)) do
    local file <close> = assert(io.open(source .. name, "rb"))
    require("vkchurn.base.output").write(folder .. "/" .. name, file:read "a")
  end
  status.say("wrote " .. folder .. "/")
end

---@param path string
---@param text string
---@param advice string? for when the file exists, and does not name the definitions
local function write_new(path, text, advice)
  if require("luv").fs_lstat(path) then
    local file <close> = io.open(path, "rb")
    local has_entry = (file and file:read "a" or ""):find(DEFINITIONS, 1, true)
    return status.say("kept  " .. path .. (not has_entry and advice or ""))
  end
  make_folder(path:match "^(.+)/" or ".")
  require("vkchurn.base.output").write(path, text)
  status.say("wrote " .. path)
end

---Writes the conformance suite, and for C or Lua an allocator to start from.
---@param prefix string
---@param language "c"|"lua"|"vma"
---@return string[][] commands that build it and test it
local function write_allocator(prefix, language)
  local sources = require "vkchurn.allocator.sources"
  for _, name in ipairs(sources.SUITE) do
    write_new(prefix .. "scenarios/allocators/" .. name, sources.read(name))
  end
  -- A path must not look like an option.
  local folder = prefix:gsub("^%-", "./-")
  local function run_on(allocator)
    return { "vkchurn", "run", folder .. "scenarios", "--allocator", allocator }
  end
  if language == "vma" then return { run_on "PATH/vk_mem_alloc.h" } end

  write_new(
    prefix .. "allocator." .. language,
    sources.read(language == "c" and "first_fit.c" or "free_list.lua")
  )
  if language == "lua" then return { run_on(folder .. "allocator.lua") } end

  -- Like the definitions, the headers are refreshed.
  for _, name in ipairs(sources.HEADERS) do
    require("vkchurn.base.output").write(prefix .. name, sources.read(name))
    status.say("wrote " .. prefix .. name)
  end
  local build =
    { "cc", "-shared", "-fPIC", "-O2", "-g", folder .. "allocator.c", "-o", folder .. "allocator.so" }
  return { build, run_on(folder .. "allocator.so") }
end

---@type vkchurn.Subcommand
return {
  summary = "Write a starter scenario, and editor settings that complete the API.",
  examples = { "vkchurn init gpu-tests", "vkchurn init --allocator c" },
  configure = function(command)
    command
      :argument("folder", "Where to write (default: here). Your files are kept.")
      :argname("FOLDER")
      :args "?"
    command
      :option("--allocator", "Also write the conformance suite, and for c or lua an allocator to start from.")
      :choices { "c", "lua", "vma" }
  end,
  run = function(args)
    local prefix = (args.folder or "") == "" and "" or args.folder:gsub("/*$", "/", 1)
    local scenario = prefix .. "scenarios/starter.lua"
    write_new(scenario, SCENARIO)
    write_new(prefix .. ".luarc.json", SETTINGS, (' (its workspace.library needs "%s")'):format(DEFINITIONS))
    copy_definitions(prefix .. DEFINITIONS)
    local commands = args.allocator and write_allocator(prefix, args.allocator)
      or { { "vkchurn", "run", scenario } }
    for i, words in ipairs(commands) do
      status.say((i == 1 and "next: " or "then: ") .. require("vkchurn.base.shell").join(words))
    end
    return status.passed
  end,
}
