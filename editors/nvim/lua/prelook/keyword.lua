-- Keeps K useful in files that only this server attaches to.

local M = {}

---Neovim maps K to hover once any server attaches, and this one attaches to every file. So K goes
---back to 'keywordprg' where no server has anything to say. A user's own mapping is left alone.
---@param buffer integer
function M.keep_lookup(buffer)
  local is_default = vim.iter(vim.api.nvim_buf_get_keymap(buffer, 'n')):any(function(map)
    return map.lhs == 'K' and map.desc == 'vim.lsp.buf.hover()'
  end)
  if not is_default then
    return
  end
  vim.keymap.set('n', 'K', function()
    local clients = vim.lsp.get_clients({ bufnr = 0, method = 'textDocument/hover' })
    local has_other = vim.iter(clients):any(function(client)
      return client.name ~= 'prelook'
    end)
    local has_finding = vim.iter(vim.diagnostic.get(0, { lnum = vim.fn.line('.') - 1 })):any(function(own)
      return own.source == 'prelook'
    end)
    return (has_other or has_finding) and '<Cmd>lua vim.lsp.buf.hover()<CR>' or 'K'
  end, { buffer = buffer, expr = true, desc = 'Hover, or else look up the keyword' })
end

return M
