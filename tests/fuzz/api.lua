-- The API fuzzer. A run is a series of episodes, each with its own seed and its own devices.
local rig = require "tests.fuzz.rig"

local argparse = require "argparse"
local command = require "tests.support.command"
local episode = require "tests.fuzz.api.episode"
local uv = require "luv"

local parser = argparse("api.lua", "Calls the API at random, with valid and invalid arguments.")
parser:option("--seed", "The first episode's seed.", "1", tonumber)
parser:option("--calls", "Start no episode after this many calls.", "100000", tonumber)
parser:flag("--validate", "Run under the validation layer.")
parser:flag("--pretend", "Make memory non-coherent, move buffers by shader, and give images mip tails.")
parser:option("--deadline", "Seconds after which an episode counts as hung.", "120", tonumber)
parser:flag("--verbose", "Print each episode's seed, to find the one that crashes.")
parser:option("--trace", "Print each call of the episode with this seed."):convert(tonumber)
parser:flag("--tally", "Print how often each function was accepted and refused.")
parser:flag("--keep-going", "Go on to the next episode after a finding.")
local settings = parser:parse()

io.stdout:setvbuf "line"
if settings.pretend then rig.pretend() end
require("vkchurn.device").defaults.validate = settings.validate
-- Some calls take a path and are given random strings, so the run happens in a scratch folder.
assert(uv.chdir(command.scratch()))

local totals = { calls = 0, accepted = {}, refused = {}, codes = {} }
local seed, findings = settings.seed, 0
while totals.calls < settings.calls and (findings == 0 or settings.keep_going) do
  if settings.verbose then print("episode " .. seed) end
  rig.deadline(settings.deadline)
  local finding = episode.run(seed, totals, settings.trace == seed)
  if finding then
    findings = findings + 1
    -- Earlier episodes leave shaders built, which shifts where an allocation fails.
    print(
      ("%s\n  repeat it with --seed %d --calls %d --trace %d"):format(
        finding,
        settings.seed,
        totals.calls,
        seed
      )
    )
  end
  seed = seed + 1
end

local accepted, codes = 0, 0
for _, count in pairs(totals.accepted) do
  accepted = accepted + count
end
for _ in pairs(totals.codes) do
  codes = codes + 1
end
for _, name in ipairs(settings.tally and episode.names or {}) do
  print(
    ("%-32s %9d accepted %9d refused"):format(name, totals.accepted[name] or 0, totals.refused[name] or 0)
  )
end
local summary = "fuzz: %d calls in %d episodes, %d accepted, %d fault codes seen, %d findings, %.1f s of CPU"
print(summary:format(totals.calls, seed - settings.seed, accepted, codes, findings, os.clock()))
os.exit(findings == 0, true)
