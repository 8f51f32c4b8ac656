-- Breaks the checker in one way at a time, in a copy of the tree, and fails unless the random programs notice each,
-- or else the spec of the cases that they seldom reach.
-- Arguments: the numbers of the mutants to try; without any, all.
local command = require "tests.support.command"

local PROGRAMS = "5000"
local RARE_CASES = "SPECS=tests/spec/synchronization_spec.lua --filter=^the.checker"

local MUTANTS = require "tests.oracle.mutations"

local tree = command.scratch()

local function run(...)
  return command.exec({ ... }, {
    cwd = tree,
    timeout = 900,
    env = { VKCHURN_BUILD = false, LUA_PATH = false, LUA_CPATH = false, MAKEFLAGS = false },
  })
end

local function succeed(...)
  local result = run(...)
  assert(result.status == 0, result.output)
end

for _, part in ipairs {
  "Makefile",
  "mk",
  "core",
  "bindings",
  "layer",
  "examples",
  "adapters",
  "scripts",
  "tests",
  ".busted",
} do
  succeed("cp", "-a", command.root .. "/" .. part, ".")
end
succeed("cp", "-a", command.build, "build")

local chosen, survivors = {}, 0
for i = 1, arg[1] and #arg or #MUTANTS do
  chosen[i] = tonumber(arg[i] or i)
end
for _, number in ipairs(chosen) do
  local file, old, new = table.unpack(MUTANTS[number])
  local path = tree .. "/core/" .. file
  local text = command.read(path)
  local first, last = text:find(old, 1, true)
  assert(first, ("%s no longer has %q"):format(file, old))
  command.write(path, text:sub(1, first - 1) .. new .. text:sub(last + 1))
  succeed("make", "-s", "build/lib/vkchurn/core.so")
  local result = run("lua5.4", "tests/oracle/run.lua", PROGRAMS)
  local seed = result.stdout:match "%-%- Seed (%d+)"
  local catcher = seed and "seed " .. seed
    or run("make", "-s", "specs", RARE_CASES).stdout:find "Error %-> " and "the spec"
  command.write(path, text)

  local verdict = catcher and "caught by " .. catcher or "SURVIVED, status " .. result.status
  survivors = survivors + (catcher and 0 or 1)
  print(("%2d  %-20s %-20s %s"):format(number, verdict, file, old:gsub("%s+", " ")))
  io.stdout:flush()
end
print(("%d of %d mutants survived"):format(survivors, #chosen))
os.exit(survivors == 0, true)
