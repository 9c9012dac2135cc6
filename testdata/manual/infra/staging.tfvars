# The manual names this file in var_files.
