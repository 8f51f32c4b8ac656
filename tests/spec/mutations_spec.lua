local command = require "tests.support.command"

-- `make mutants` is too slow to run on each change, so this notices when the source moves away from under a mutant.
describe("the mutants of the checker", function()
  it("each change text that their file has", function()
    local stale = {}
    for number, mutant in ipairs(require "tests.oracle.mutations") do
      local file, old, new = table.unpack(mutant)
      local source <close> = io.open(command.root .. "/core/" .. file)
      if old == new or not source or not source:read("a"):find(old, 1, true) then
        stale[#stale + 1] = ("mutant %d: core/%s no longer has %q"):format(number, file, old)
      end
    end
    assert(not stale[1], table.concat(stale, "\n"))
  end)
end)
