-- What each method of the API is, for the code that treats methods in general: the recorder, the shrinker, the
-- fuzzer, the views and `dev:expect`. A test fails until a new method has a line here, or is
-- listed in that test as ordinary.
local methods = {}

---A method with no description is an ordinary call: it changes something, so it is recorded and replayed.
---@class vkchurn.Method
---@field read_only boolean? it changes nothing, so it is recorded only if it faults or its result is passed on
---@field unrecorded boolean? a recording leaves the call out, and holds its results as plain values
---@field polls boolean? it asks how far a queue has got, which differs between runs under real timing
---@field gives "fence"|"block"|nil it returns a fence value or a block id, which differ once calls are dropped
---@field takes "fence"|"block"|nil its last argument is such a number: of the queue before it, or else of `self`
---@field bytes_argument integer? the position of an argument that is a count of bytes
---@field allocates boolean? it asks the allocator for a range, as described by its first argument
---@field driver_sized boolean? the driver decides that range's size and alignment, so a recording stores them
---@field compiles boolean? its first argument describes a shader, which a recording stores as SPIR-V
---@field configures boolean? it sets the rules for later requests, so shrinking keeps it when it rebuilds a layout
---@field frame "starts"|"ends"|nil what it does to the frame. One that starts a frame first ends the last
---@field checks_limits boolean? the limits of `dev:expect` are checked when it is called
---@field starts_job boolean? it returns a job that moves resources
---@field ends_object boolean? `self` is of no more use afterwards
---@field frees boolean? all that it does to memory is to free some, so after the last frame it counts as clean-up
---@field stepwise boolean? it does several steps, and the earlier ones stand if a later one faults

---Descriptions by type and name. Those under `any` hold for each type that has a method of that name.
---@type table<string, table<string, vkchurn.Method>>
methods.described = {
  any = {
    release = { ends_object = true, frees = true },
    retire = { ends_object = true, frees = true },
    expect = { configures = true },
    location = { read_only = true },
    resident = { read_only = true },
    stats = { read_only = true },
  },
  device = {
    add_block = { gives = "block" },
    allocate = { allocates = true },
    allocator = { read_only = true },
    buffer = { allocates = true, driver_sized = true },
    check = { read_only = true },
    close = { checks_limits = true, ends_object = true },
    defragment = { starts_job = true },
    dump = { read_only = true },
    end_frame = { frame = "ends", checks_limits = true },
    frames = { read_only = true }, -- the loop's own calls to next_frame and end_frame are recorded
    heap = { allocates = true },
    info = { read_only = true },
    launch = { unrecorded = true }, -- recorder/application.lua keeps what the program does
    leaks = { read_only = true },
    measure = { read_only = true },
    migrate = { starts_job = true },
    next_frame = { frame = "starts", checks_limits = true },
    pool = { configures = true },
    remove_block = { takes = "block", frees = true },
    requirements = { read_only = true },
    set_budget = { configures = true, bytes_argument = 2 },
    shader = { compiles = true },
    snapshot = { read_only = true },
    texture = { allocates = true, driver_sized = true },
    timings = { read_only = true },
    wait_idle = { frees = true },
  },
  texture = {
    layout = { read_only = true },
  },
  queue = {
    bind = { gives = "fence" },
    completed = { polls = true, frees = true },
    submitted = { read_only = true, gives = "fence" },
    unbind = { gives = "fence" },
    wait = { takes = "fence", frees = true },
    wait_for = { takes = "fence" },
  },
  commands = {
    submit = { gives = "fence", ends_object = true },
  },
  result = {
    bytes = { read_only = true },
    checksums = { read_only = true },
  },
  ring = {
    get = { read_only = true },
    items = { read_only = true },
  },
  job = {
    begin_pass = { gives = "fence" },
    cancel = { ends_object = true },
    run = { stepwise = true, ends_object = true },
    step = { stepwise = true },
  },
  rng = {
    float = { unrecorded = true },
    int = { unrecorded = true },
    pick = { unrecorded = true },
    shuffle = { unrecorded = true },
    size = { unrecorded = true },
  },
}

local ORDINARY = {}

---@param type_name string
---@param name string?
---@return vkchurn.Method
function methods.describe(type_name, name)
  local own = methods.described[type_name]
  return own and own[name] or methods.described.any[name] or ORDINARY
end

return methods
