-- The sizes that scripts find in the module, and that profile files may use.
return { KiB = 1 << 10, MiB = 1 << 20, GiB = 1 << 30 }
