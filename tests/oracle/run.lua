-- Compares the checker with the oracle, without busted: lua5.4 tests/oracle/run.lua [COUNT [FIRST_SEED [validate]]]
-- Run it from the repository's root, after make. VKCHURN_BUILD names another build folder.
package.path = "./?.lua;scripts/?.lua;scripts/?/init.lua;" .. package.path
package.cpath = (os.getenv "VKCHURN_BUILD" or "build") .. "/lib/?.so;" .. package.cpath

local count, first = math.tointeger(tonumber(arg[1] or 1000)), math.tointeger(tonumber(arg[2] or 1))
if not count or not first or (arg[3] and arg[3] ~= "validate") then
  io.stderr:write "usage: lua5.4 tests/oracle/run.lua [COUNT [FIRST_SEED [validate]]]\n"
  os.exit(2)
end

collectgarbage "generational"
local tally, difference =
  require("tests.oracle.programs").run { count = count, first = first, validate = arg[3] ~= nil }
if difference then
  print(difference)
  os.exit(1, true)
end

local lines = {}
for what, times in pairs(tally) do
  lines[#lines + 1] = ("%-60s %9d"):format(what, times)
end
table.sort(lines)
print(table.concat(lines, "\n"))
local dev <close> = require("vkchurn").open { validate = arg[3] ~= nil }
print(
  ("The checker and the oracle agree on %d programs from seed %d, on %s."):format(
    count,
    first,
    dev:info().name
  )
)
