"""Keys and readings in the site's own files, for one gateway."""
