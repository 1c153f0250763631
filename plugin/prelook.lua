-- Lets Neovim's plugin managers install this repository as it is. The plugin is in editors/nvim.

-- Without vim.fs, so that an old Neovim gets as far as being told that it is too old.
local plugin = vim.fn.fnamemodify(debug.getinfo(1, 'S').source:sub(2), ':p:h:h') .. '/editors/nvim'
vim.opt.runtimepath:append(plugin)
dofile(plugin .. '/plugin/prelook.lua')
