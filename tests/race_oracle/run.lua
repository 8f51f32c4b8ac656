-- run.lua COUNT FIRST FOLDER [PROFILE | native] [queues] [late]: tries COUNT legal programs and COUNT with a mistake,
-- from the seed FIRST. A program on which vkchurn and the model disagree stays in FOLDER. `make race-oracle` runs this.
local Trials = require "tests.race_oracle.trials"

local BATCH = 10

local count, first = assert(math.tointeger(arg[1])), assert(math.tointeger(arg[2]))
local profile = arg[4] ~= "native" and arg[4] or nil
os.execute(("mkdir -p '%s'"):format(arg[3]))
local flags = table.concat(arg, " ", 5)
local trials = Trials.new {
  keep = arg[3],
  profile = profile,
  three_queues = flags:find "queues",
  late = flags:find "late",
}
local mistakes, disagreements = trials:mistakes(), 0

local function report(problem)
  if not problem then return end
  print(problem)
  disagreements = disagreements + 1
end

for done = 0, count - 1, BATCH do
  report(trials:legal(first + done, math.min(BATCH, count - done), done // BATCH % 3 == 2))
end
for seed = first, first + count - 1 do
  report(trials:mistaken(seed, mistakes[seed % #mistakes + 1]))
end

local lines = {}
for what, times in pairs(trials.tally) do
  if not what:find "^step" then table.insert(lines, ("%-40s %12d"):format(what, times)) end
end
table.sort(lines)
print(table.concat(lines, "\n"))
print(("%s, %d queues: %d disagreements"):format(profile or "native", trials.device.queues, disagreements))
os.exit(disagreements == 0, true)
