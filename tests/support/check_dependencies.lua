-- `make lint-dependencies`. Takes the build folder, and then the layers of core/ from the lowest.
local dependencies = require "tests.support.dependencies"

local complaints = dependencies.rings("bindings", arg[1] .. "/bindings")
local upward = dependencies.upward_includes("core", { table.unpack(arg, 2) })
local in_layer = dependencies.rings("layer", arg[1] .. "/layer")
table.move(in_layer, 1, #in_layer, #complaints + 1, complaints)
table.move(upward, 1, #upward, #complaints + 1, complaints)
for _, complaint in ipairs(complaints) do
  io.stderr:write(complaint, "\n")
end
os.exit(#complaints == 0)
